//! Why a command could not finish.

#[derive(Debug, Clone, thiserror::Error)]
pub enum Failure {
    /// Bad usage or input: running the same command again cannot help.
    #[error("{0}")]
    Input(String),
    /// The cluster, or something else outside the process, let us down.
    #[error("{0}")]
    Runtime(String),
}

/// An error and its causes on one line, each said once.
pub fn with_causes(error: &dyn std::error::Error) -> String {
    let mut line = error.to_string();
    let mut next = error.source();
    while let Some(cause) = next {
        let text = cause.to_string();
        if !line.contains(&text) {
            line = format!("{line}: {text}");
        }
        next = cause.source();
    }
    line
}

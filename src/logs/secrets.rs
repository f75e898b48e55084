//! Takes out of a log line whatever looks secret. A controller may log a whole request or its own settings.

use std::sync::LazyLock;

use regex::Regex;

/// Each with what takes its place.
const SHAPES: [(&str, &str); 7] = [
    (
        r"-----BEGIN[^-]*-----.*?(-----END[^-]*-----|$)",
        "[removed]",
    ),
    (r"(?i)\b(bearer|basic)\s+[\w.~+/=-]{8,}", "$1 [removed]"),
    (r"(://)[^/\s]+@", "$1[removed]@"),
    (r"(?i)<(password|token|secret)>[^<]*", "<$1>[removed]"),
    (
        r#"(?i)((?:password|passwd|pwd|secret|token|[a-z_-]key|authorization|cookie|session|signature|\bsig|user_?data|credential)(?:_?(?:id|value|data))?\\*["']?\s*[=:]\s*)(\\+".*?\\+"|"(?:\\.|[^"\\])*"?|'[^']*'?|\S+)"#,
        "$1[removed]",
    ),
    // A JSON web token, and an AWS access key.
    (
        r"\beyJ[\w-]{8,}[\w.-]*|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
        "[removed]",
    ),
    // No name, id or path has so long a run without a dash or a dot.
    (r"[A-Za-z0-9+_~]{40,}[\w+/=~-]*", "[removed]"),
];

static PATTERNS: LazyLock<Option<Vec<(Regex, &str)>>> = LazyLock::new(|| {
    let compile = |(shape, replacement)| Some((Regex::new(shape).ok()?, replacement));
    SHAPES.into_iter().map(compile).collect()
});

pub fn strip(line: &str) -> String {
    let Some(patterns) = &*PATTERNS else {
        return String::new();
    };
    patterns
        .iter()
        .fold(line.to_owned(), |line, (pattern, replacement)| {
            pattern.replace_all(&line, *replacement).into_owned()
        })
}

#[cfg(test)]
mod tests {
    use super::strip;

    #[test]
    fn secrets_go_in_each_spelling() {
        for line in [
            "password=hunter2 next",
            "Password: hunter2",
            r#"{"clientSecret":"hunter2 \" hunter2","next":1}"#,
            r#"err="body {\"application_credential_secret\": \"a hunter2\"}""#,
            "aws_secret_access_key = hunter2",
            "Authorization: Bearer hunter2hunter2",
            "X-Auth-Token: hunter2",
            "https://admin:p@hunter2@vcenter/sdk",
            "https://blob/a?sv=1&sig=hunter2",
            "<password>a hunter2</password>",
            "userData:'a hunter2'",
            "got eyJhbGciOiJIUzI1NiJ9.hunter2.hunter2",
            "-----BEGIN RSA PRIVATE KEY----- hunter2",
            "gAAAAABlZ3hunter2QWERTYuiopASDFghjklZXCVbnm1234567890-hunter2",
        ] {
            let stripped = strip(line);
            assert!(
                !stripped.contains("hunter2") && stripped.contains("[removed]"),
                "{stripped}"
            );
        }
    }

    #[test]
    fn names_ids_and_errors_stay() {
        for line in [
            r#"error getting credentials secret "openshift-machine-api/aws-cloud-credentials": Secret "x" not found"#,
            "i-0123456789abcdef0 4214f5a2-1111-4222-8333-444455556666 /subscriptions/a/resourceGroups/prod-rg/providers/Microsoft.Compute/virtualMachines/w",
        ] {
            assert_eq!(strip(line), line);
        }
    }
}

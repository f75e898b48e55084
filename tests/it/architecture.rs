//! The rules that keep the layers apart.

use std::path::{Path, PathBuf};

use crate::support::repository;

fn sources(path: &Path) -> Vec<PathBuf> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => [path.with_extension("rs")].into_iter().filter(|file| file.is_file()).collect(),
    }
}

/// Each file of a top-level module, with its code up to its tests and without comments.
fn code_of(module: &str) -> Vec<(PathBuf, String)> {
    let code = |file: &PathBuf| {
        let text = std::fs::read_to_string(file).unwrap();
        let lines =
            text.lines().take_while(|line| *line != "mod tests {").filter(|line| !line.trim_start().starts_with("//"));
        lines.collect::<Vec<_>>().join("\n")
    };
    let files = sources(&repository("src").join(module));
    assert!(!files.is_empty(), "{module}");
    files.into_iter().map(|file| (code(&file), file)).map(|(code, file)| (file, code)).collect()
}

fn layers() -> Vec<String> {
    let lib = std::fs::read_to_string(repository("src/lib.rs")).unwrap();
    lib.lines().filter_map(|line| Some(line.strip_prefix("mod ")?.strip_suffix(';')?.to_owned())).collect()
}

#[test]
fn imports_point_only_down() {
    let layers = layers();
    assert_eq!(layers[layers.len() - 2..], ["decide", "model"]);
    for (index, layer) in layers.iter().enumerate() {
        for (file, code) in code_of(layer) {
            for rest in code.split("crate::").skip(1) {
                let imported = match rest.strip_prefix('{') {
                    Some(group) => group.split(';').next().unwrap(),
                    None => rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap(),
                };
                let mut names = imported.split(|c: char| !c.is_alphanumeric() && c != '_');
                assert!(
                    !names.any(|name| layers[..index].iter().any(|above| above == name)),
                    "{file:?} imports {imported}"
                );
            }
        }
    }
}

#[test]
fn deciding_is_pure_and_names_no_cloud() {
    for (file, code) in code_of("decide") {
        for word in [
            "async ",
            "tokio",
            "std::fs",
            "std::io",
            "std::env",
            "::now()",
            "Instant",
            "tracing",
            "fastrand",
            "Provider::",
        ] {
            assert!(!code.contains(word), "{file:?} has {word}");
        }
    }
}

#[test]
fn only_apply_hands_over_a_permit() {
    for layer in layers().iter().filter(|layer| !["apply", "decide"].contains(&layer.as_str())) {
        for (file, code) in code_of(layer) {
            assert!(!code.contains("into_order"), "{file:?} takes an order");
        }
    }
}

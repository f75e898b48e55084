//! The rules that keep the layers apart.

use std::path::{Path, PathBuf};

use crate::support::repository;

fn sources(path: &Path) -> Vec<PathBuf> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries
            .flat_map(|entry| sources(&entry.unwrap().path()))
            .collect(),
        Err(_) => [path.with_extension("rs")]
            .into_iter()
            .filter(|file| file.is_file())
            .collect(),
    }
}

/// Each file of a top-level module, with its code up to its tests and without comments.
fn code_of(module: &str) -> Vec<(PathBuf, String)> {
    let code = |file: &PathBuf| {
        let text = std::fs::read_to_string(file).unwrap();
        let lines = text
            .lines()
            .take_while(|line| !line.ends_with("mod tests {"))
            .filter(|line| !line.trim_start().starts_with("//"));
        lines.collect::<Vec<_>>().join("\n")
    };
    let files = sources(&repository("src").join(module));
    assert!(!files.is_empty(), "{module}");
    files
        .into_iter()
        .map(|file| (code(&file), file))
        .map(|(code, file)| (file, code))
        .collect()
}

fn layers() -> Vec<String> {
    let lib = std::fs::read_to_string(repository("src/lib.rs")).unwrap();
    lib.lines()
        .filter_map(|line| Some(line.strip_prefix("mod ")?.strip_suffix(';')?.to_owned()))
        .collect()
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
                    None => rest
                        .split(|c: char| !c.is_alphanumeric() && c != '_')
                        .next()
                        .unwrap(),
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
fn deciding_is_pure() {
    let impure = [
        "async ", "tokio", "std::fs", "std::io", "std::env", "::now()", "Instant", "tracing",
        "fastrand",
    ];
    for (file, code) in code_of("decide") {
        assert_eq!(
            impure.iter().find(|word| code.contains(**word)),
            None,
            "{file:?}"
        );
    }
}

#[test]
fn only_the_last_look_takes_a_permit_and_only_apply_spends_it() {
    for layer in layers()
        .iter()
        .filter(|layer| !["simulation", "decide"].contains(&layer.as_str()))
    {
        for (file, code) in code_of(layer) {
            assert!(
                !code.contains(".into_permit(") || file.ends_with("engine/write/verify.rs"),
                "{file:?}"
            );
            assert!(
                !code.contains(".write(permit)") || file.ends_with("engine/write/apply.rs"),
                "{file:?}"
            );
        }
    }
}

#[test]
fn doctor_calls_nothing_that_writes() {
    for (file, code) in code_of("doctor") {
        for call in [
            ".write(",
            ".put(",
            ".approve(",
            ".apply(",
            ".spend(",
            ".actor(",
        ] {
            assert!(!code.contains(call), "{file:?} has {call}");
        }
    }
}

/// `a::{b, c::d}` as `a::b` and `a::c::d`, from the start of the text to the end of that path.
fn paths_at(text: &str) -> Vec<String> {
    let end = text
        .find(|c: char| !c.is_alphanumeric() && !"_:".contains(c))
        .unwrap_or(text.len());
    let (head, rest) = text.split_at(end);
    let Some(group) = rest.strip_prefix('{').filter(|_| head.ends_with("::")) else {
        return vec![head.to_owned()];
    };
    let items = group.split(';').next().unwrap().split(',').map(str::trim);
    items
        .map(|item| format!("{head}{}", item.trim_matches(['{', '}', ' ', '\n'])))
        .filter(|path| !path.ends_with("::"))
        .collect()
}

/// The files that a file imports from. A folder's `mod.rs` imports from each of its modules.
fn imports(file: &Path, code: &str) -> Vec<PathBuf> {
    let file_of = |module: &Path| {
        [module.with_extension("rs"), module.join("mod.rs")]
            .into_iter()
            .find(|it| it.is_file())
    };
    let folder = file.parent().unwrap();
    let parent = if file.ends_with("mod.rs") {
        folder.parent().unwrap()
    } else {
        folder
    };
    let children = code.lines().filter_map(|line| {
        line.trim_start_matches("pub ")
            .strip_prefix("mod ")?
            .strip_suffix(';')
    });
    let mut found: Vec<PathBuf> = children
        .filter_map(|child| file_of(&folder.join(child)))
        .collect();
    for (root, base) in [
        ("crate::", repository("src")),
        ("super::", parent.to_owned()),
    ] {
        for path in code
            .match_indices(root)
            .flat_map(|(start, _)| paths_at(&code[start..]))
        {
            let modules = path.split("::").skip(1).scan(base.clone(), |module, name| {
                module.push(name);
                file_of(module)
            });
            found.extend(
                modules
                    .last()
                    .or_else(|| file_of(&base))
                    .filter(|_| !code.contains(&format!("(in {path})"))),
            );
        }
    }
    found.retain(|other| other != file);
    found
}

#[test]
fn no_file_imports_itself_through_others() {
    let product = layers().into_iter().filter(|layer| layer != "simulation");
    let mut left: Vec<(PathBuf, Vec<PathBuf>)> = product
        .flat_map(|layer| code_of(&layer))
        .map(|(file, code)| (file.clone(), imports(&file, &code)))
        .collect();
    loop {
        let files: Vec<PathBuf> = left.iter().map(|(file, _)| file.clone()).collect();
        let imported: Vec<PathBuf> = left
            .iter()
            .flat_map(|(_, imports)| imports.clone())
            .collect();
        left.retain(|(file, imports)| {
            imported.contains(file) && imports.iter().any(|other| files.contains(other))
        });
        if left.len() == files.len() {
            return assert_eq!(files, [""; 0].map(PathBuf::from));
        }
    }
}

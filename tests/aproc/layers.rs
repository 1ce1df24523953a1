//! Imports point one way, and the upper layers touch no clock, file, network or randomness.

use std::path::Path;

const PURE: [&str; 15] = [
    "digest",
    "plan",
    "diagnostic",
    "syntax",
    "ir",
    "check",
    "report",
    "author",
    "money",
    "message",
    "library",
    "assist",
    "event",
    "engine",
    "record",
];
const IMPURE: [&str; 15] = [
    "lock",
    "files",
    "settings",
    "lsp",
    "workspace",
    "store",
    "holder",
    "runner",
    "suite",
    "service",
    "client",
    "driver",
    "agent",
    "serve",
    "cli",
];
const EFFECTS: [&str; 15] = [
    "fs::",
    "std::fs",
    "std::net",
    "std::env",
    "std::process",
    "std::thread",
    "std::time",
    "::now",
    "TimeZone::system",
    "TimeZone::get",
    "tokio",
    "rusqlite",
    "getrandom",
    "println!",
    "stdin",
];

#[test]
fn imports_point_up_and_the_upper_layers_are_pure() {
    let layers = [&PURE[..], &IMPURE].concat();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut read = 0;
    for file in ignore::Walk::new(&source).flatten().filter(|file| file.path().extension().is_some_and(|rs| rs == "rs"))
    {
        let top =
            file.path().strip_prefix(&source).unwrap().iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        if matches!(top, "lib" | "main") {
            continue;
        }
        let rank = layers
            .iter()
            .position(|layer| *layer == top)
            .unwrap_or_else(|| panic!("{top} has no place among the layers"));
        let text = std::fs::read_to_string(file.path()).unwrap();
        let code: String = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        for import in code.split("crate::").skip(1) {
            let paths = import
                .strip_prefix('{')
                .map_or(vec![import], |group| group.split('}').next().unwrap().split(", ").collect());
            for name in paths.iter().map(|path| path.split(|c: char| !c.is_alphanumeric()).next().unwrap()) {
                assert!(
                    layers[..=rank].contains(&name),
                    "{} imports `{name}`, which is below it",
                    file.path().display()
                );
            }
        }
        for effect in EFFECTS.iter().filter(|_| PURE.contains(&top)) {
            assert!(!code.contains(effect), "{} uses `{effect}`", file.path().display());
        }
        read += 1;
    }
    assert!(read > layers.len());
}

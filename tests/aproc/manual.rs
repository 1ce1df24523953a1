//! The manual's references lead somewhere.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

fn files_under(folder: &str) -> impl Iterator<Item = (PathBuf, String)> {
    let files = ignore::Walk::new(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).flatten();
    files.filter_map(|file| Some((file.path().to_owned(), read_to_string(file.path()).ok()?)))
}

#[test]
fn each_refusal_in_the_guarantees_names_a_test_that_exists() {
    let tests: String = files_under("tests/aproc").map(|(_, text)| text).collect();
    let (_, page) = files_under("docs/guarantees.md").next().unwrap();
    let rows = page.split("## What a runner refuses").nth(1).unwrap().lines();
    let names: Vec<_> = rows.filter_map(|row| row.strip_suffix("` |")?.rsplit('`').next()).collect();
    assert!(names.len() > 20);
    for name in names {
        assert!(tests.contains(&format!("#[test]\nfn {name}()")), "there is no test {name}");
    }
}

#[test]
fn links_between_pages_lead_to_files() {
    let mut links = 0;
    for (page, text) in files_under("docs").chain(files_under("README.md")) {
        for target in text.split("](").skip(1).filter_map(|link| link.split([')', '#']).next()) {
            assert!(
                target.contains("://") || page.with_file_name(target).exists(),
                "{} links to {target}",
                page.display()
            );
            links += 1;
        }
    }
    assert!(links > 10);
}

//! The examples in `corpus/`, run as the README says.

use crate::site::Site;
use crate::support::corpus;

fn copy_of(example: &str) -> Site {
    let site = Site::with_config("");
    for file in
        std::fs::read_dir(corpus("examples").join(example)).unwrap().flatten().filter(|file| file.path().is_file())
    {
        std::fs::copy(file.path(), site.root().join(file.file_name())).unwrap();
    }
    for (name, text) in
        [("notes.txt", "same"), ("copy of notes.txt", "same"), ("pay.csv", "longest of all"), ("old.bak", "x")]
    {
        site.write(&format!("folder/{name}"), text);
    }
    site
}

#[test]
fn the_survey_closes_with_nobody_asked() {
    let site = copy_of("survey");
    let status =
        site.expect(0, &["run", "survey.process.txt", "--carry", &format!("folder={}", site.path("folder").display())]);
    let report = status["result"][0]["words"].as_str().unwrap();
    for finding in ["bytes\n  14 ./pay.csv", "./copy of notes.txt = ./notes.txt", "empty files\n  ./old.bak"] {
        assert!(report.contains(finding), "{report}");
    }
}

#[test]
fn the_archive_holds_what_was_approved_after_a_send_back() {
    let site = copy_of("archive");
    site.expect(
        3,
        &[
            "run",
            "archive.process.txt",
            "--as",
            "dana",
            "--carry",
            &format!("folder={}", site.path("folder").display()),
        ],
    );
    site.say(3, "dana", "approve-files", "changes: pay.csv,\n.bak");
    let status = site.say(0, "dana", "approve-files", "yes");
    let archive = status["result"][0]["pieces"][0]["path"].as_str().unwrap();
    let listed = std::process::Command::new("tar").args(["-tzf", archive]).output().unwrap().stdout;
    assert_eq!(String::from_utf8(listed).unwrap(), "./copy of notes.txt\n./notes.txt\n");
}

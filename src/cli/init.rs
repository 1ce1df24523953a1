//! `aproc init`.

use std::path::{Path, PathBuf};

use toml_writer::{ToTomlKey as _, TomlKeyBuilder};

use super::{Exit, Failure, print, runs, shell_word};
use crate::check::{FileKind, check};
use crate::files::{self, WriteError};
use crate::plan::role_key;
use crate::report::printable;
use crate::settings::CONFIG;

const DOCUMENT: &str = "publish-a-note.process.txt";
/// Each file's path and text. `{{word}}` is filled in.
const FILES: [(&str, &str); 6] = [
    (CONFIG, include_str!("init/aproc.toml.in")),
    (DOCUMENT, include_str!("init/document.in")),
    ("scribe.sh", include_str!("init/scribe.sh")),
    ("suite/approved.test.txt", include_str!("init/approved.in")),
    ("suite/sent-back.test.txt", include_str!("init/sent-back.in")),
    ("suite/rejected.test.txt", include_str!("init/rejected.in")),
];

#[derive(clap::Args)]
pub struct Args {
    /// Where to make it [default: the current folder]
    folder: Option<PathBuf>,
    #[command(flatten)]
    speaker: runs::Speaker,
}

pub fn run(args: &Args) -> Result<Exit, Failure> {
    let (folder, person) = (args.folder.as_deref().unwrap_or(Path::new("")), args.speaker.name()?);
    // One name cannot stand for both a person and an agent or a role.
    let unlike_person = |names: [&'static str; 2]| names[usize::from(role_key(&person) == names[0])];
    let (agent, role) = (unlike_person(["scribe", "typist"]), unlike_person(["editor", "reader"]));
    let today = jiff::ZonedDateTime::now().date().to_string();
    let named = |text: &str| text.replace("{{agent}}", agent).replace("{{role}}", role).replace("{{today}}", &today);
    let digest = check(&named(FILES[1].1), FileKind::Document).shape_digest().to_string();
    // A quoted key is also a string.
    let quoted = TomlKeyBuilder::new(&person).as_basic().to_toml_key();
    let filled = |text| named(text).replace("{{digest}}", &digest).replace("{{person}}", &quoted);
    let mut output = create(folder, &FILES.map(|(name, text)| (name, filled(text))))?;

    output += "\nNext:\n";
    if let Some(folder) = &args.folder {
        let folder =
            if folder.to_string_lossy().starts_with('-') { Path::new(".").join(folder) } else { folder.clone() };
        output += &format!("  cd {}\n", printable(&shell_word(&folder.to_string_lossy())));
    }
    let speaker = if person == runs::account() { String::new() } else { format!(" --as={}", shell_word(&person)) };
    let speaker = printable(&speaker);
    output += &format!(
        "  aproc check\n  aproc test\n  aproc run {DOCUMENT} --carry 'news=The office is shut on Friday.'{speaker}\n\n\
         The run stops at your gate. In a terminal it asks you there; or answer later:\n  \
         aproc send 1 'changes: It opens again on Monday.' --ask 1.1{speaker}\n  aproc send 1 yes --ask 1.2{speaker}\n  aproc record 1\n"
    );
    print(output).map(|()| Exit::Clean)
}

/// Writes each file under `folder`, or none if any is there already. Returns a line about each.
pub fn create(folder: &Path, files: &[(&str, String)]) -> Result<String, Failure> {
    let in_the_way: Vec<_> =
        files.iter().map(|(name, _)| folder.join(name)).filter(|it| it.symlink_metadata().is_ok()).collect();
    if !in_the_way.is_empty() {
        let names: Vec<_> = in_the_way.iter().map(|path| path.to_string_lossy()).collect();
        let message = format!("nothing was written, because that would overwrite:\n{}", names.join("\n"));
        return Err(Failure::unusable(message));
    }
    for parent in files.iter().filter_map(|(name, _)| Some(folder.join(Path::new(name).parent()?))) {
        std::fs::create_dir_all(&parent).map_err(|cause| WriteError { path: parent, cause })?;
    }
    let mut output = String::new();
    for (name, text) in files {
        let path = folder.join(name);
        files::create(&path, text)?;
        output += &format!("created {}\n", printable(&path.to_string_lossy()));
    }
    Ok(output)
}

//! `aproc graph`.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use super::processes::Processes;
use super::{Exit, Failure, print};
use crate::author::graph;
use crate::check::FileKind;

#[derive(clap::Args)]
pub struct Args {
    /// Files and folders [default: the current folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// What to write [default: from the extension of --output, or else svg]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// A file for one picture, or a folder for any number [default: standard output]
    #[arg(short, long, value_name = "FILE|FOLDER")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Svg,
    Mermaid,
    Dot,
}

/// The first for each format is the one that files in a folder get.
const EXTENSIONS: [(Format, &str); 5] = [
    (Format::Svg, "svg"),
    (Format::Mermaid, "mmd"),
    (Format::Mermaid, "mermaid"),
    (Format::Dot, "dot"),
    (Format::Dot, "gv"),
];

pub fn run(args: &Args) -> Result<Exit, Failure> {
    let folder = args.output.as_deref().filter(|output| is_folder(output));
    let file = args.output.as_deref().filter(|_| folder.is_none());
    let format = file.map_or(Ok(args.format.unwrap_or(Format::Svg)), |file| format_of(file, args))?;
    let draw = match format {
        Format::Svg => graph::svg,
        Format::Mermaid => graph::mermaid,
        Format::Dot => graph::dot,
    };
    let drawn = Processes::each(&args.paths, |path, _, document, flow| match draw(document, flow) {
        Ok(picture) => Ok((path.to_owned(), picture)),
        Err(error) => Err(Failure::unusable(format!("cannot draw {}: {error}", path.display()))),
    });
    let exit = drawn.report()?;
    match (folder, file, &drawn.done[..]) {
        (Some(folder), _, pictures) => fill(folder, pictures, format, &args.paths)?,
        (_, _, []) => {}
        (_, Some(file), [(_, picture)]) => write(file, picture)?,
        (_, None, [(_, picture)]) => print(picture)?,
        (_, _, pictures) => {
            let count = pictures.len();
            return Err(Failure::unusable(format!(
                "there are {count} processes; name a folder for them, as in `-o pictures/`"
            )));
        }
    }
    Ok(exit)
}

fn is_folder(output: &Path) -> bool {
    output.is_dir()
        || output.to_string_lossy().ends_with(std::path::is_separator)
        || output.extension().is_none() && !output.exists()
}

fn format_of(file: &Path, args: &Args) -> Result<Format, Failure> {
    let is_input =
        |path: &PathBuf| path.canonicalize().is_ok_and(|path| file.canonicalize().is_ok_and(|it| it == path));
    let extension = file.extension().unwrap_or_default();
    let named = EXTENSIONS.iter().find(|(_, known)| extension.eq_ignore_ascii_case(known)).map(|&(format, _)| format);
    let problem = match (args.format, named) {
        _ if FileKind::by_name(file).is_some() || args.paths.iter().any(is_input) => {
            "that is a name for a document, which a picture must not replace"
        }
        _ if file.ends_with(crate::settings::CONFIG) => "that is the name of a workspace's settings",
        (Some(asked), Some(named)) if asked != named => "its extension is for another format than --format",
        (Some(format), _) | (_, Some(format)) => return Ok(format),
        (None, None) => "end its name in .svg, .mmd or .dot, or give --format",
    };
    Err(Failure::unusable(format!("cannot write a picture to {}: {problem}", file.display())))
}

/// Writes nothing if two pictures would have one name.
fn fill(folder: &Path, pictures: &[(PathBuf, String)], format: Format, given: &[PathBuf]) -> Result<(), Failure> {
    let extension = EXTENSIONS.iter().find(|(known, _)| *known == format).map_or("", |(_, extension)| extension);
    let roots: Vec<_> = given.iter().filter(|path| path.is_dir()).map(PathBuf::as_path).collect();
    let roots = if given.is_empty() { vec![Path::new(".")] } else { roots };
    let files: Vec<_> =
        pictures.iter().map(|(path, _)| folder.join(stem(path, &roots)).with_added_extension(extension)).collect();
    let mut sources = HashMap::new();
    for (file, (path, _)) in files.iter().zip(pictures) {
        if let Some(first) = sources.insert(file, path) {
            let (first, second, file) = (first.display(), path.display(), file.display());
            return Err(Failure::unusable(format!(
                "{first} and {second} would both be drawn to {file}; rename one, or give the folder that holds both"
            )));
        }
    }
    files.iter().zip(pictures).try_for_each(|(file, (_, picture))| write(file, picture))
}

/// A document's path inside the folder that it was found in, without its extensions.
fn stem(path: &Path, roots: &[&Path]) -> PathBuf {
    let inside = roots
        .iter()
        .filter_map(|root| path.strip_prefix(root.strip_prefix(".").unwrap_or(root)).ok())
        .find(|inside| inside.components().all(|step| matches!(step, Component::Normal(_))));
    let stem = inside.unwrap_or(Path::new(path.file_name().unwrap_or_default())).with_extension("");
    if FileKind::by_name(&stem) == Some(FileKind::Document) { stem.with_extension("") } else { stem }
}

fn write(file: &Path, picture: &str) -> Result<(), Failure> {
    let attempt = || -> io::Result<()> {
        file.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(file, picture)
    };
    attempt().map_err(|error| Failure::unusable(format!("cannot write {}: {error}", file.display())))
}

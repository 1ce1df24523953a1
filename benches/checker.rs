//! Times the real `aproc check`, and each of the authors' commands, on one document and on a library.

mod library;

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use library::Library;

/// `PATH` stands for the file or the library, and `OUT` for somewhere to write.
const COMMANDS: [&str; 12] = [
    "check PATH",
    "check PATH --format json",
    "check PATH --format sarif",
    "check PATH --fix",
    "fmt PATH --check",
    "flow PATH",
    "role PATH --role coordinator",
    "diff PATH PATH",
    "diff --base HEAD PATH",
    "graph PATH --format svg -o OUT",
    "graph PATH --format mermaid -o OUT",
    "catalog PATH",
];

/// The median wall time in milliseconds, after one run to warm the page cache.
fn time(library: &Library, command: &str, path: &Path, runs: usize) -> f64 {
    let out = library.folder.with_file_name(if path.is_dir() { "pictures" } else { "picture" });
    let argument = |word| match word {
        "PATH" => path,
        "OUT" => &out,
        _ => Path::new(word),
    };
    let once = |_| {
        let started = Instant::now();
        let mut program = Command::new(env!("CARGO_BIN_EXE_aproc"));
        program.args(command.split(' ').map(argument)).current_dir(&library.folder);
        let code = program.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().code();
        assert_eq!(code, Some(i32::from(command.starts_with("fmt"))), "{command}");
        started.elapsed().as_secs_f64() * 1e3
    };
    let mut times: Vec<_> = (0..=runs).map(once).collect();
    times[1..].sort_by(f64::total_cmp);
    times[1 + runs / 2]
}

fn megabytes(library: &Library) -> f64 {
    library.files.iter().map(|(size, _)| size).sum::<usize>() as f64 / 1e6
}

/// Commits the library, and then rewords every document, so that `diff` has them all to compare.
fn commit(library: &Library) -> io::Result<()> {
    for step in ["init -q", "add .", "-c user.name=bench -c user.email=bench@example.com commit -q -m library"] {
        assert!(Command::new("git").args(step.split(' ')).current_dir(&library.folder).status()?.success());
    }
    library.files.iter().try_for_each(|(_, path)| {
        std::fs::write(path, std::fs::read_to_string(path)?.replace("the ledger (read)", "the  ledger (read)"))
    })
}

fn main() -> io::Result<()> {
    let only = std::env::args().nth(1).filter(|word| !word.starts_with('-')).unwrap_or_default();
    let (library, tenfold) = (library::generate(1_000)?, library::generate(10_000)?);
    commit(&library)?;
    println!(
        "{:.2} MB in {}; {} cores",
        megabytes(&library),
        library.folder.display(),
        std::thread::available_parallelism()?
    );
    for command in COMMANDS.iter().filter(|command| command.starts_with(&only)) {
        let (one, all) =
            (time(&library, command, library.typical(), 101), time(&library, command, &library.folder, 11));
        println!(
            "{command:36} one file {one:5.2} ms; 1,000 files {all:6.1} ms, {:4.0} MB/s",
            megabytes(&library) * 1e3 / all
        );
    }
    let alone = ["ir PATH", "explain cycle", "completions bash"].into_iter().filter(|it| it.starts_with(&only));
    alone.for_each(|command| {
        println!("{command:36} one file {:5.2} ms", time(&library, command, library.typical(), 101))
    });
    let [small, large] = [&library, &tenfold].map(|library| time(library, COMMANDS[0], &library.folder, 11));
    println!("check, ten times the files: {:.1} times as long", large / small);
    Ok(())
}

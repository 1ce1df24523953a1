//! A generated library of documents of about 10 KB each. One in three is a reference process.

use std::fmt::Write as _;
use std::io;
use std::path::{Path, PathBuf};

use fastrand::Rng;

const VERBS: [&str; 12] =
    ["draft", "check", "price", "approve", "send", "record", "gather", "settle", "plan", "test", "file", "close"];
const NOUNS: [&str; 12] =
    ["offer", "claim", "budget", "notice", "terms", "order", "report", "case", "lease", "audit", "refund", "rota"];
const FILLER: [&str; 16] = [
    "the",
    "each",
    "with its",
    "for every",
    "signed",
    "at a version,",
    "and the",
    "dated",
    "against the",
    "owner's",
    "list of",
    "after the",
    "open",
    "as agreed;",
    "reason",
    "source",
];

/// Prose that wraps as a person would wrap it.
fn prose(random: &mut Rng, words: std::ops::Range<usize>, indent: usize) -> String {
    let (mut text, mut column) = (String::from("the"), 40);
    for _ in 0..random.usize(words) {
        let word = if random.u8(..3) == 0 { random.choice(NOUNS) } else { random.choice(FILLER) }.unwrap();
        column += word.len() + 1;
        if column > 72 {
            _ = write!(text, "\n{:indent$}{word}", "");
            column = indent + word.len();
        } else {
            _ = write!(text, " {word}");
        }
    }
    text
}

fn document(number: usize, is_reference: bool, random: &mut Rng) -> Result<String, std::fmt::Error> {
    let filled = |blank: &'static str, value: &'static str| if is_reference { blank } else { value };
    let mut names: Vec<_> = VERBS.iter().flat_map(|verb| NOUNS.map(|noun| format!("{verb}-{noun}"))).collect();
    random.shuffle(&mut names);
    names.truncate(random.usize(10..20));

    let mut text = String::new();
    writeln!(text, "PROCESS: process {number}        id: {}/process-{number}   v1", filled("<team>", "ops"))?;
    writeln!(text, "from: ref/ops/process-{number} v1")?;
    writeln!(
        text,
        "owner: {}      effective: {}",
        filled("<who>", "head of operations"),
        filled("<date>", "2026-05-04")
    )?;
    writeln!(
        text,
        "trigger: {}\n         carries: request - {}, required",
        prose(random, 6..14, 9),
        prose(random, 3..6, 18)
    )?;
    writeln!(text, "concurrency: runs may overlap - one run per request\ngoal: {}\nphases:", prose(random, 15..30, 6))?;
    for (index, name) in names.iter().enumerate() {
        let form = random.choice(["harness:", "human:", "system:", "convenes approval:", "runs assessment:"]).unwrap();
        let after = match (index, random.u8(..8)) {
            (0, _) => "trigger".to_owned(),
            (2.., 0 | 1) => format!("{} + {}", names[index - 1], names[random.usize(..index - 1)]),
            (2.., 2) => format!("{}, or {} when the amount is in dispute", names[index - 1], names[index - 2]),
            (_, 3) => format!("{} + {} days", names[index - 1], filled("<n>", "2")),
            _ => names[index - 1].clone(),
        };
        let level = random.choice(["never", filled("<level>", "supervised"), filled("<level>", "autonomous")]).unwrap();
        writeln!(text, "  {name:16} - {form} {}", prose(random, 10..26, 21))?;
        writeln!(text, "{:21}owner: {}-keeper   after: {after}", "", random.choice(NOUNS).unwrap())?;
        let deadline = if random.bool() { filled("by: <days>   ", "by: 3 working days   ") } else { "" };
        writeln!(text, "{:21}{deadline}automation: {level}", "")?;
    }
    writeln!(text, "run-scoped:\n  status - harness: a status report   owner: coordinator")?;
    writeln!(
        text,
        "           every: {}   from: {}   until: run close\nhandoffs:",
        filled("<cadence>", "week"),
        names[1]
    )?;
    for (index, pair) in names.windows(2).enumerate() {
        writeln!(text, "  {} -> {} [part-{index}]: {}", pair[0], pair[1], prose(random, 10..24, 4))?;
    }
    writeln!(text, "  {} -> the records office: {}", names[names.len() - 1], prose(random, 5..9, 4))?;
    writeln!(text, "  {} -> {}: {}\ndeviations:", names[5], names[4], prose(random, 5..9, 4))?;
    for key in 0..random.usize(2..6) {
        let from = random.usize(1..names.len());
        writeln!(
            text,
            "  {} -> {} [back-{key}]: {}   limit: 2",
            names[from],
            names[random.usize(..from)],
            prose(random, 10..20, 4)
        )?;
    }
    let roster = filled("<who holds each role>", "coordinator: Ana Reis\n           offer-keeper: pricing-agent");
    writeln!(text, "bindings:\n  roster:  {roster}\n  systems: the ledger (read), the case system (write),")?;
    writeln!(
        text,
        "           the mail service (trigger, cap: {} a day)\n  data:    {}\npolicy:",
        filled("<n>", "50"),
        prose(random, 8..16, 11)
    )?;
    for _ in 0..random.usize(4..9) {
        writeln!(text, "  {}", prose(random, 10..24, 4))?;
    }
    writeln!(text, "measures:\n  cycle time: {}\n  quality gate: {}", prose(random, 5..9, 4), prose(random, 8..16, 4))?;
    Ok(text)
}

pub struct Library {
    pub folder: PathBuf,
    /// Each with its size. The first is a reference process, and the second is not.
    pub files: Vec<(usize, PathBuf)>,
}

/// A workspace of its own, which is written afresh.
pub fn generate(documents: usize) -> io::Result<Library> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("library-{documents}"));
    if folder.exists() {
        std::fs::remove_dir_all(&folder)?;
    }
    let (mut random, mut files) = (Rng::with_seed(1), Vec::new());
    for number in 0..documents {
        let team = folder.join(format!("team-{}", number % 10));
        std::fs::create_dir_all(&team)?;
        let text = document(number, number.is_multiple_of(3), &mut random).map_err(io::Error::other)?;
        let path = team.join(format!("{number}.process.txt"));
        std::fs::write(&path, &text)?;
        files.push((text.len(), path));
    }
    std::fs::write(folder.join("aproc.toml"), "")?;
    Ok(Library { folder, files })
}

impl Library {
    /// The runnable document that is nearest to 10 KB.
    pub fn typical(&self) -> &Path {
        let runnable = self.files.iter().skip(1).step_by(3);
        &runnable.min_by_key(|(size, _)| size.abs_diff(10_000)).expect("the library is not empty").1
    }
}

//! Every slip that one edit can make in a document.

use std::ops::Range;

use agent_processes::check::Checked;
use agent_processes::ir::Role;
use agent_processes::syntax::{Key, Section};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    DroppedLine,
    JoinedLines,
    ShiftedLine,
    LostColon,
    /// A key, a section, a form or a level.
    MisspeltKeyword,
    MisspeltName,
    MisspeltRole,
}

pub struct Slip {
    pub kind: Kind,
    pub at: Range<usize>,
    pub new: String,
}

impl Slip {
    pub fn applied(&self, text: &str) -> String {
        [&text[..self.at.start], &self.new, &text[self.at.end..]].concat()
    }
}

const KEYWORDS: [&str; 5] = ["runs", "process", "convenes", "trigger", "any"];

/// `block` is the part of the file that holds the document.
pub fn all(checked: &Checked<'_>, block: Range<usize>) -> Vec<Slip> {
    let text = checked.text();
    let place = |part: &str| {
        let start = part.as_ptr().addr() - text.as_ptr().addr();
        start..start + part.len()
    };
    let mut slips = Vec::new();
    let mut add = |kind, at, new| slips.push(Slip { kind, at, new });
    for line in text[block.clone()].split_inclusive('\n').filter(|line| !line.trim().is_empty()) {
        let (start, indent) = (place(line).start, line.len() - line.trim_start().len());
        add(Kind::DroppedLine, place(line), String::new());
        if start > block.start {
            add(Kind::JoinedLines, start - 1..start + indent, " ".into());
        }
        let mut indents: Vec<_> = [1, 2, 4, indent].map(|step| [indent.saturating_sub(step), indent + step]).concat();
        indents.pop();
        indents.sort_unstable();
        indents.dedup();
        for new in indents.into_iter().filter(|&new| new != indent) {
            add(Kind::ShiftedLine, start..start + indent, " ".repeat(new));
        }
    }

    let document = checked.document().unwrap().0;
    let phases = || document.phases.iter().chain(&document.run_scoped);
    let roles = phases().filter_map(|phase| phase.owner).map(|(Role::Named(role) | Role::Starter(role))| role.start);
    let roles: Vec<_> = roles.collect();
    let mut previous = "";
    for word in text[block].split_whitespace() {
        let bare = word.trim_end_matches([':', ',', '?', ';', ')']);
        let has_colon = word.ends_with(':');
        if has_colon {
            let end = place(word).end;
            ["", ";", " :"].into_iter().for_each(|new| add(Kind::LostColon, end - 1..end, new.into()));
        }
        let is_label = Key::named(bare).is_some() || Section::named(bare).is_some();
        let kind = if roles.contains(&(place(word).start as u32)) {
            Some(Kind::MisspeltRole)
        } else if phases().any(|phase| phase.name.raw == bare) {
            Some(Kind::MisspeltName)
        } else {
            let is_keyword = has_colon && (is_label || previous == "-") || KEYWORDS.contains(&bare);
            (is_keyword || previous == "automation:").then_some(Kind::MisspeltKeyword)
        };
        if let Some(kind) = kind.filter(|_| bare.is_ascii() && !bare.contains(['<', '>'])) {
            misspellings(bare).into_iter().for_each(|new| add(kind, place(bare), new));
        }
        previous = word;
    }
    slips
}

fn misspellings(word: &str) -> Vec<String> {
    let (front, back) = word.split_at(word.len() / 2);
    let (middle, rest) = back.split_at(1);
    let mut wrong = vec![
        format!("{front}{rest}"),
        format!("{front}x{rest}"),
        format!("{word}s"),
        word[..1].to_uppercase() + &word[1..],
        word.replacen('-', " ", 1),
        word.replacen('-', "_", 1),
    ];
    wrong.extend(rest.split_at_checked(1).map(|(next, rest)| format!("{front}{next}{middle}{rest}")));
    wrong.retain(|wrong| wrong != word && !wrong.is_empty());
    wrong
}

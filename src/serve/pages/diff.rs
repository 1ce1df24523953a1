//! Two texts as one, with what was taken out and what was put in.

use std::time::{Duration, Instant};

use similar::{ChangeTag, DiffTag, TextDiff};

use super::text::shown;

/// After this long the rest is marked more coarsely, and is still right.
const PATIENCE: Duration = Duration::from_millis(200);
const LINES_AROUND: usize = 3;
/// Lines that have less than this share of their words in common read better whole than mingled.
const LEAST_LIKENESS: f32 = 0.5;

#[derive(Debug, PartialEq)]
pub enum Stretch {
    Same(String),
    Removed(String),
    Added(String),
    /// This many lines that did not change are left out.
    Gap(usize),
}

pub fn compare(old: &str, new: &str) -> Vec<Stretch> {
    let ended = |text: &str| if text.trim().is_empty() { String::new() } else { shown(text.trim_end()) + "\n" };
    let (old, new) = (ended(old), ended(new));
    let mut config = TextDiff::configure();
    config.deadline(Instant::now() + PATIENCE);
    let lines = config.diff_lines(&old, &new);
    let (mut stretches, mut shown_to) = (Vec::new(), 0);
    for operation in lines.grouped_ops(LINES_AROUND).concat() {
        let (tag, before, after) = operation.as_tag_tuple();
        if tag != DiffTag::Insert {
            stretches.extend((before.start > shown_to).then(|| Stretch::Gap(before.start - shown_to)));
            shown_to = before.end;
        }
        let (before, after) = (lines.old_slices()[before].concat(), lines.new_slices()[after].concat());
        if tag == DiffTag::Equal {
            add(&mut stretches, ChangeTag::Equal, &after);
            continue;
        }
        let words = config.diff_words(&before, &after);
        let kept = words.iter_all_changes().filter(|change| change.tag() == ChangeTag::Equal);
        let kept: usize = kept.map(|change| change.value().trim().len()).sum();
        if kept as f32 >= LEAST_LIKENESS * before.len().min(after.len()) as f32 {
            words.iter_all_changes().for_each(|change| add(&mut stretches, change.tag(), change.value()));
        } else {
            add(&mut stretches, ChangeTag::Delete, &before);
            add(&mut stretches, ChangeTag::Insert, &after);
        }
    }
    let rest = lines.old_slices().len() - shown_to;
    stretches.extend((rest > 0 && !stretches.is_empty()).then_some(Stretch::Gap(rest)));
    stretches
}

fn add(stretches: &mut Vec<Stretch>, tag: ChangeTag, text: &str) {
    match (stretches.last_mut(), tag) {
        _ if text.is_empty() => {}
        (Some(Stretch::Same(last)), ChangeTag::Equal)
        | (Some(Stretch::Removed(last)), ChangeTag::Delete)
        | (Some(Stretch::Added(last)), ChangeTag::Insert) => last.push_str(text),
        (_, ChangeTag::Equal) => stretches.push(Stretch::Same(text.to_owned())),
        (_, ChangeTag::Delete) => stretches.push(Stretch::Removed(text.to_owned())),
        (_, ChangeTag::Insert) => stretches.push(Stretch::Added(text.to_owned())),
    }
}

#[cfg(test)]
mod tests {
    use super::Stretch::{Added, Gap, Removed, Same};
    use super::compare;

    #[test]
    fn a_changed_word_is_marked_within_its_line() {
        let expected =
            [Same("the refund is ".into()), Removed("40".into()), Added("400".into()), Same(" euros\n".into())];
        assert_eq!(compare("the refund is 40 euros", "the refund is 400 euros\r\n"), expected);
    }

    #[test]
    fn every_line_of_both_texts_is_shown_or_counted() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..300 {
            let old: Vec<_> = (0..random.usize(1..40)).map(|line| format!("line {line} here\n")).collect();
            let edited = |line: &String| match random.u8(..20) {
                0 => String::new(),
                1 => format!("new\n{line}"),
                2 => line.replace("here", "there"),
                _ => line.clone(),
            };
            let new = old.iter().map(edited).collect::<String>() + "end\n";
            let (mut before, mut after, mut unread) = (String::new(), String::new(), &old[..]);
            for stretch in compare(&old.concat(), &new) {
                let (was, is) = match stretch {
                    Same(text) => (text.clone(), text),
                    Removed(text) => (text, String::new()),
                    Added(text) => (String::new(), text),
                    Gap(lines) => (unread[..lines].concat(), unread[..lines].concat()),
                };
                unread = &unread[was.matches('\n').count()..];
                before += &was;
                after += &is;
            }
            assert_eq!((before, after), (old.concat(), new));
        }
    }
}

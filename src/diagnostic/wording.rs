//! Helpers for writing messages: quoting the author, and guessing what was meant.

const LONGEST_QUOTE: usize = 80;

/// The author's words in backticks, on one line, and cut short if they are long.
pub fn quote(words: &str) -> String {
    let mut characters = words.split_whitespace().flat_map(|word| [' '].into_iter().chain(word.chars())).skip(1);
    let shown: String = characters.by_ref().take(LONGEST_QUOTE).collect();
    let more = if characters.next().is_some() { "…" } else { "" };
    format!("`{shown}{more}`")
}

/// `no faults`, `1 fault` or `2 faults`.
pub fn counted(count: usize, one: &str) -> String {
    match count {
        0 => format!("no {one}s"),
        1 => format!("1 {one}"),
        _ => format!("{count} {one}s"),
    }
}

/// How many letters to add, drop, change or swap to turn `written` into `known`, ignoring case.
/// `None` when that is more than `most`.
pub fn slips(written: &str, known: &str, most: usize) -> Option<usize> {
    // A character can take four bytes.
    if written.len() > known.len() + 4 * most || written.chars().count().abs_diff(known.chars().count()) > most {
        return None;
    }
    Some(strsim::osa_distance(&written.to_lowercase(), &known.to_lowercase())).filter(|&distance| distance <= most)
}

/// The choice that `written` is most likely a misspelling of. Longer names are allowed two slips.
pub fn nearest<T: Copy>(written: &str, choices: &[T], name: impl Fn(T) -> &'static str) -> Option<T> {
    let distance = |choice| slips(written, name(choice), if name(choice).len() > 6 { 2 } else { 1 });
    let near = choices.iter().filter_map(|&choice| Some((distance(choice)?, choice)));
    near.min_by_key(|&(distance, _)| distance).map(|(_, choice)| choice)
}

/// `a`, `b` or `c`.
pub fn alternatives<'a>(words: impl Iterator<Item = &'a str>) -> String {
    let mut quoted: Vec<_> = words.map(quote).collect();
    let last = quoted.pop().unwrap_or_default();
    if quoted.is_empty() { last } else { format!("{} or {last}", quoted.join(", ")) }
}

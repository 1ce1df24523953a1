//! Helpers for writing messages: quoting the author, and guessing what was meant.

const LONGEST_QUOTE: usize = 80;

/// The characters of `words` on one line, read only as far as they are taken.
pub fn single_spaced(words: &str) -> impl Iterator<Item = char> {
    words.split_whitespace().flat_map(|word| [' '].into_iter().chain(word.chars())).skip(1)
}

/// The author's words in backticks, on one line, and cut short if they are long.
pub fn quote(words: &str) -> String {
    let mut characters = single_spaced(words);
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
    if written.len() > known.len() + 4 * most {
        return None;
    }
    if written.is_ascii() && known.is_ascii() {
        return distance(written.as_bytes(), known.as_bytes(), most, u8::eq_ignore_ascii_case);
    }
    if written.chars().count().abs_diff(known.chars().count()) > most {
        return None;
    }
    let letters = |words: &str| words.to_lowercase().chars().collect::<Vec<_>>();
    distance(&letters(written), &letters(known), most, char::eq)
}

/// The optimal string alignment distance. It tries each slip at the first difference, so `most` must be small.
fn distance<T>(one: &[T], other: &[T], most: usize, same: impl Fn(&T, &T) -> bool + Copy) -> Option<usize> {
    if one.len().abs_diff(other.len()) > most {
        return None;
    }
    let shared = one.iter().zip(other).take_while(|(one, other)| same(one, other)).count();
    let (one, other) = (&one[shared..], &other[shared..]);
    if one.is_empty() || other.is_empty() {
        return Some(one.len() + other.len());
    }
    let left = most.checked_sub(1)?;
    let is_swap = matches!((one, other), ([a, b, ..], [c, d, ..]) if same(a, d) && same(b, c));
    let skips = [(1, 1), (1, 0), (0, 1), (2, 2)].into_iter().take(3 + usize::from(is_swap));
    skips.filter_map(|(a, b)| distance(&one[a..], &other[b..], left, same)).min().map(|rest| rest + 1)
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

/// `a`, `b`, and more, if there are over `most`.
pub fn listed<'a>(names: impl Iterator<Item = &'a str>, most: usize) -> String {
    let mut shown: Vec<_> = names.take(most + 1).map(quote).collect();
    if let Some(excess) = shown.get_mut(most) {
        *excess = "and more".into();
    }
    shown.join(", ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn slips_are_counted_as_by_the_full_matrix() {
        let mut random = fastrand::Rng::with_seed(1);
        for letters in [['a', 'b', 'c', 'A'], ['a', 'b', 'é', 'É']].into_iter().cycle().take(20_000) {
            let mut word = || (0..random.usize(..7)).filter_map(|_| random.choice(letters)).collect::<String>();
            let (written, known) = (word(), word());
            let full = strsim::osa_distance(&written.to_lowercase(), &known.to_lowercase());
            for most in 1..=3 {
                let expected = (full <= most && written.len() <= known.len() + 4 * most).then_some(full);
                assert_eq!(super::slips(&written, &known, most), expected, "{written} {known} {most}");
            }
        }
    }
}

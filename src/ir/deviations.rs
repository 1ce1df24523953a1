//! Deviations.

use super::fields::Fields;
use super::{Deviation, Lowering};
use crate::diagnostic::Rule;
use crate::diagnostic::wording::slips;
use crate::syntax::Key;
use crate::syntax::tree::Route;

impl<'s> Lowering<'s, '_> {
    pub(super) fn deviations(&mut self) -> Vec<Deviation<'s>> {
        let tree = self.tree;
        tree.deviations.iter().filter_map(|route| self.deviation(route)).collect()
    }

    fn deviation(&mut self, route: &Route<'s>) -> Option<Deviation<'s>> {
        let is_any = matches!(route.from[..], [only] if only.text.raw == "any");
        let sources = if is_any { &[] } else { &route.from[..] };
        let from: Vec<_> = sources.iter().map(|party| self.cited(party.text)).collect();
        let (key, limit) = (self.route_key(route), self.limit(route));
        let target = route.to.first()?.text;
        if let Some(second) = route.to.get(1) {
            self.unclear(second.text, "a deviation leads to one phase", "write a line for each");
            return None;
        }
        if !target.is_one_word()
            && let Some(first) = target.words().next().and_then(|first| self.names.find(first))
        {
            self.missing_route_colon(first);
            return None;
        }
        let to = self.cited(target)?;
        self.check_words(route, "this deviation does not say when it is taken");
        let words = route.words.unwrap_or_default();
        Some(Deviation {
            span: route.text.span(),
            from: from.into_iter().collect::<Option<_>>()?,
            to,
            key,
            words: if limit.is_some() { words.trim_end_matches(&[',', ';', '(']) } else { words },
            limit,
        })
    }

    fn limit(&mut self, route: &Route<'s>) -> Option<u32> {
        let mut fields = Fields::read(&route.fields, self.findings);
        let Some(value) = fields.get(Key::Limit) else {
            let words = route.words?;
            let mut last = words.words().rev().filter(|word| word.raw != ":");
            let (count, key) = (last.next()?, last.next()?.trim_end_matches(&['=', ';']));
            let stands_apart = words.spacing_at(key.start).is_apart() || key.raw == "limit";
            if count.raw.parse::<u32>().is_ok() && stands_apart && slips(key.raw, "limit", 1).is_some() {
                fields.report_bare(key, self.findings);
            }
            return None;
        };
        let limit = value.raw.trim_end_matches(['.', ')']).parse().ok().filter(|&limit| limit > 0);
        if limit.is_none() && !self.has_blank(value) {
            self.findings
                .add(Rule::BadLimit, value.span(), format!("{} is not a limit", value.quoted()))
                .help("`limit:` comes last, and says how often the deviation may be taken: a whole number from 1");
        }
        limit
    }
}

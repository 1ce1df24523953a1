//! Phases and run-scoped lines.

use super::fields::Fields;
use super::{Anchor, Form, Lowering, Phase, Ref, Until, version_number};
use crate::diagnostic::Rule;
use crate::diagnostic::wording::{nearest, slips};
use crate::plan::Level;
use crate::syntax::scan::{self, any_of};
use crate::syntax::{Key, Spacing, Text, key_in_sentence, tree};

const LEVELS: &str = "`manual`, `assisted`, `supervised`, `autonomous` or `never`";

impl<'s> Lowering<'s, '_> {
    pub(super) fn phases(&mut self) -> Vec<Phase<'s>> {
        let tree = self.tree;
        tree.phases.iter().enumerate().map(|(index, written)| self.lower_phase(index, written)).collect()
    }

    pub(super) fn run_scoped(&mut self) -> Vec<Phase<'s>> {
        let tree = self.tree;
        tree.run_scoped.iter().map(|written| self.lower_line(written)).collect()
    }

    fn lower_phase(&mut self, index: usize, written: &tree::Phase<'s>) -> Phase<'s> {
        let fields = self.fields(written, Key::PHASE, &[Key::Owner, Key::After, Key::Automation]);
        let mut phase = self.common(written, &fields);
        let name = written.name;
        if fields.lacks(Key::After) {
            self.findings
                .add(Rule::MissingAfter, name.span(), format!("{} does not say what it comes after", name.quoted()))
                .help("add `after:` with the phases that it waits for, or `after: trigger`");
        }
        if fields.lacks(Key::Automation) {
            self.findings
                .add(Rule::MissingLevel, name.span(), format!("{} has no automation level", name.quoted()))
                .help(format!("add `automation:` with {LEVELS}"));
        }
        if fields.damaged {
            return phase;
        }
        phase.after = fields.get(Key::After).map(|value| self.after(value, index));
        phase.by = fields.short(Key::By).and_then(|value| self.when_for(name, value, Key::By));
        phase.not_before = fields.short(Key::NotBefore).and_then(|value| self.when_for(name, value, Key::NotBefore));
        self.check_first_key(written, &phase);
        if matches!(phase.form, Some(Form::Process { .. })) && phase.level == Some(Level::Never) {
            let message = format!("{} runs another process, so it cannot be `never`", name.quoted());
            self.findings
                .add(Rule::BadInnerProcess, fields.short(Key::Automation).unwrap_or(name).span(), message)
                .help("to have a person approve the result, use `supervised`, or add a gate after this phase");
        }
        phase
    }

    /// A sentence can wrap just before `by:`. What follows is then words, and no time.
    fn check_first_key(&mut self, written: &tree::Phase<'s>, phase: &Phase<'s>) {
        let Some(first) = written.fields.first() else { return };
        let holds_words = match first.key {
            Some(Key::By) => {
                phase.by.as_ref().is_some_and(|by| by.offset.is_none() && matches!(by.anchor, Anchor::Moment { .. }))
            }
            Some(Key::Every) => phase.every.as_ref().is_some_and(|every| every.interval.is_none()),
            Some(Key::Until) => matches!(phase.until, Some(Until::Words(_))),
            Some(Key::Under) => !first.value.raw.contains(|c: char| c.is_ascii_digit()),
            _ => false,
        };
        if holds_words
            && !phase.words.is_empty()
            && !phase.words.raw.ends_with('.')
            && !self.has_blank(first.value)
            && written.text.spacing_at(first.label.start) == Spacing::LineStart
        {
            key_in_sentence(first.label, "put it after `owner:`", self.findings);
        }
    }

    fn lower_line(&mut self, written: &tree::Phase<'s>) -> Phase<'s> {
        let fields = self.fields(written, Key::RUN_SCOPED, &[Key::Owner, Key::From, Key::Until]);
        let mut line = self.common(written, &fields);
        let name = written.name;
        if let Some(after) = written.fields.iter().find(|field| field.key == Some(Key::After)) {
            self.findings
                .add(Rule::BadRunScoped, after.label.span(), "a run-scoped line cannot have `after:`")
                .help("say when it starts with `from:`, or move it under `phases:`");
            return line;
        }
        if matches!(line.form, Some(Form::Process { .. })) {
            self.findings
                .add(Rule::BadRunScoped, name.span(), "a run-scoped line cannot run another process")
                .help("make it a phase, or give the other process a trigger of its own");
        }
        for (key, default) in [(Key::From, "trigger"), (Key::Until, "run close")] {
            if fields.lacks(key) {
                self.findings
                    .add(Rule::MissingLineBounds, name.span(), format!("{} has no `{}:`", name.quoted(), key.name()))
                    .help(format!("add one; without it, the line is read as `{}: {default}`", key.name()));
            }
        }
        if !fields.damaged {
            line.from = fields.short(Key::From).filter(|from| from.raw != "trigger").and_then(|from| self.cited(from));
            line.by = fields.short(Key::By).and_then(|value| self.when_for(name, value, Key::By));
        }
        line
    }

    fn fields<'t>(&mut self, written: &'t tree::Phase<'s>, keys: &[Key], needed: &[Key]) -> Fields<'s, 't> {
        let mut fields = Fields::read(&written.fields, self.findings);
        let blanks = &self.tree.blanks;
        let opening = written.fields.first().map_or(written.text, |first| written.text.before(first.label.start));
        let in_words = || {
            if needed.iter().all(|&key| fields.has(key)) {
                let embargo =
                    scan::forwards(opening.raw, any_of([b'-'])).any(|at| opening.raw[at..].starts_with("-before"));
                embargo.then(|| fields.bare_key_in(opening, true, &[Key::NotBefore], blanks))?
            } else {
                // Most likely the last line, where the keys usually start.
                let last_line = opening.raw.rfind(['\n', '\r']).map(|at| opening.slice(at..opening.raw.len()).trim());
                let first_word = last_line.and_then(|line| line.words().next());
                let is_missing = |word: &Text<'_>| Key::among(word.raw, needed).is_some_and(|key| !fields.has(key));
                first_word.filter(is_missing).or_else(|| fields.bare_key_in(opening, true, needed, blanks))
            }
        };
        let in_words = || written.form.and_then(|_| in_words());
        if fields.damaged {
            // Its message is about this entry already.
        } else if let Some(key) = fields.bare_key(keys, blanks).or_else(in_words) {
            fields.report_bare(key, self.findings);
        } else {
            self.check_unmarked(written.words, &mut fields);
        }
        fields.damaged |= written.form.is_none() && !needed.iter().all(|&key| fields.has(key));
        fields
    }

    /// What phases and run-scoped lines share.
    fn common(&mut self, written: &tree::Phase<'s>, fields: &Fields<'s, '_>) -> Phase<'s> {
        let name = written.name;
        if fields.lacks(Key::Owner) {
            self.findings
                .add(Rule::MissingOwner, name.span(), format!("{} has no owner", name.quoted()))
                .help("add `owner:` with the role that answers for it");
        }
        let words = written.words.unwrap_or_default();
        if words.is_empty() && matches!(written.form, Some(tree::Form::Harness)) {
            self.findings
                .add(
                    Rule::MissingWords,
                    name.span(),
                    format!("{} does not say what the agent hands back", name.quoted()),
                )
                .help("write that after `harness:`");
        }
        let sound = |key| fields.short(key).filter(|_| !fields.damaged);
        Phase {
            name,
            span: name.span(),
            form: written.form.and_then(|form| self.form(form, name)),
            words,
            owner: fields.short(Key::Owner).map(|owner| self.role(owner)),
            level: sound(Key::Automation).and_then(|value| self.level(value)),
            after: None,
            from: None,
            by: None,
            not_before: None,
            under: fields.short(Key::Under),
            cap: fields.short(Key::Cap),
            every: sound(Key::Every).map(|value| self.cadence(value)),
            on: fields.get(Key::On),
            until: sound(Key::Until).and_then(|value| self.until(value)),
        }
    }

    fn form(&mut self, form: tree::Form<'s>, name: Text<'s>) -> Option<Form<'s>> {
        Some(match form {
            tree::Form::Harness => Form::Harness { approach: None },
            tree::Form::Runs(approach) => Form::Harness { approach: Some(approach) },
            tree::Form::Human => Form::Human,
            tree::Form::System => Form::System,
            tree::Form::Convenes(pattern) => Form::Convenes { pattern },
            tree::Form::Process(cited) => {
                let (id, version) = self.split_version(cited.unwrap_or_default());
                if version.is_none() || !id.is_one_word() && !self.has_blank(id) {
                    let message =
                        format!("{} does not give the id and version of the process that it runs", name.quoted());
                    self.findings
                        .add(Rule::BadInnerProcess, cited.unwrap_or(name).span(), message)
                        .help("write `runs process team/slug v1:`");
                    return None;
                }
                Form::Process { id, version: version.and_then(|version| version_number(version.raw)) }
            }
        })
    }

    fn level(&mut self, value: Text<'s>) -> Option<Level> {
        let level = Level::named(value.raw);
        if level.is_none() && !self.has_blank(value) {
            self.findings
                .add(Rule::UnknownLevel, value.span(), format!("{} is not an automation level", value.quoted()))
                .suggest(nearest(value.raw, &Level::ALL, Level::as_str).map(Level::as_str))
                .help(format!("use {LEVELS}"));
        }
        level
    }

    pub(super) fn until(&mut self, value: Text<'s>) -> Option<Until<'s>> {
        if ["run close", "run closes", "the run closes", "the run close"].iter().any(|phrase| value.says(phrase)) {
            return Some(Until::RunClose);
        }
        if self.has_blank(value) {
            return Some(Until::Words(value));
        }
        if slips(&value.normalised(), "run close", 2).is_some() && self.names.find(value).is_none() {
            let message = format!("there is no phase called {}", value.quoted());
            self.findings.add(Rule::UnknownPhase, value.span(), message).suggest(Some("run close"));
            return None;
        }
        let is_date = super::time::calendar(value).is_some() && self.names.find(value).is_none();
        if value.is_one_word() && !is_date {
            return self.cited(value).map(Until::Phase);
        }
        self.possible_slip(
            value,
            self.names.spelt_apart(value),
            "is not a phase, so the run's owner says when this ends",
        );
        Some(Until::Words(value))
    }

    /// A phase's name outside `after:`, where it takes no question mark.
    pub(super) fn cited(&mut self, name: Text<'s>) -> Option<Ref<'s>> {
        let name = self.without_question_mark(name);
        self.phase(name)
    }

    pub(super) fn without_question_mark(&mut self, name: Text<'s>) -> Text<'s> {
        if !name.raw.ends_with('?') {
            return name;
        }
        let bare = name.trim_end_matches(&['?']);
        if self.names.find(bare).is_none() {
            return name;
        }
        self.findings
            .add(
                Rule::StrayQuestionMark,
                name.after(bare.end()).span(),
                "a question mark after a name belongs only in `after:`",
            )
            .help("remove it; it has no effect here");
        bare
    }
}

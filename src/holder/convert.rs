//! Conversions of what crosses a handoff: the runner's own, and those that an agent makes.

use std::sync::Arc;

use super::{Errand, Holders, Recall, Work};
use crate::digest::Digest;
use crate::engine::{Handed, Holder, Reply, covers, fits};
use crate::event::{Content, Delivery, Job, Piece, PieceName, Start};
use crate::message::remove_credentials;
use crate::plan::{Conversion, Level, MediaType};

/// The largest piece that the runner itself reads, to convert it or to pick a value from it.
const LARGEST_READ: u64 = 16 << 20;

impl Holders {
    /// Converts what one sender handed on, and keeps its pieces beside the new ones. Returns `false`
    /// if nothing of the source type crossed, or the holder says that it takes that type.
    pub(super) async fn convert(
        &self,
        conversion: &Conversion,
        work: &mut Work,
        recall: &Recall,
    ) -> Result<bool, String> {
        let sender = &work.process.plan[conversion.from].name;
        let Some(index) = work.received.iter().position(|handed| handed.delivery.from == *sender) else {
            return Ok(false);
        };
        let delivery = work.received[index].delivery.clone();
        let crossed = delivery.work();
        let accepts = self.directory.agents.get(&work.job.to).map_or(&[][..], |agent| &agent.accepts);
        if !fits(&crossed, std::slice::from_ref(&conversion.source))
            || accepts.iter().any(|media| covers(media, &conversion.source))
        {
            return Ok(false);
        }
        let by = conversion.by.strip_prefix("the ").unwrap_or(&conversion.by);
        let converted = if self.directory.holder(by).is_none() && (by.contains("runtime") || by.contains("runner")) {
            self.convert_here(conversion, &crossed)?
        } else {
            let wanted = format!(
                "Convert what you received from {} to {}, and keep all that it says.",
                conversion.source, conversion.target
            );
            let converted =
                self.send_errand(by, Errand { wanted, offering: None }, crossed.clone(), work, recall).await?;
            Some(converted)
                .filter(|converted| fits(converted, std::slice::from_ref(&conversion.target)))
                .ok_or("the result is not of that type")?
        };
        let remarks = delivery.passed.iter().filter(|passage| passage.remark).cloned().collect();
        let converted =
            Arc::new(Delivery { content: crossed.overlaid(&converted), passed: remarks, ..Delivery::clone(&delivery) });
        for handed in work.received.iter_mut().filter(|handed| Arc::ptr_eq(&handed.delivery, &delivery)) {
            handed.delivery = converted.clone();
        }
        Ok(true)
    }

    fn convert_here(
        &self,
        Conversion { source, target, .. }: &Conversion,
        crossed: &Content,
    ) -> Result<Content, String> {
        let convert = |text: &str| {
            rewritten(text, source, target).ok_or("the runner has no converter between those that keeps everything")
        };
        let mut converted = Content::default();
        for piece in crossed.pieces.iter().filter(|piece| covers(source, &piece.media)) {
            let (text, extension) = convert(&self.read_text(piece)?)?;
            converted.pieces.push(self.keep_text(format!("{}.{extension}", piece.name), &text)?);
        }
        if converted.pieces.is_empty() {
            converted.words = convert(&crossed.words)?.0;
        }
        Ok(converted)
    }

    /// Has an agent convert some content. It is shown that content alone.
    pub(super) async fn send_errand(
        &self,
        role: &str,
        errand: Errand,
        content: Content,
        work: &Work,
        recall: &Recall,
    ) -> Result<Content, String> {
        let Some(Holder::Agent(name)) = self.directory.holder(role) else {
            return Err(format!("the workspace has no agent `{role}`"));
        };
        let agent = &self.directory.agents[name];
        if agent.price.is_some() {
            return Err(format!("{name} is priced, and only a free agent converts"));
        } else if agent.reaches_outside && work.start.test_case.is_some() {
            return Err(format!("{name} reaches outside, and this is a test run"));
        } else if work.job.repeatable && !agent.is_repeatable() {
            return Err(format!(
                "this phase may be sent again unasked, and {name} is neither idempotent nor `reaches-outside = false`"
            ));
        }
        let key = format!("{}-{}", work.job.key, &Digest::of(format!("{}{content:?}", errand.wanted)).hex()[..12]);
        let delivery =
            Delivery { from: "handoff".into(), by: name.clone(), content, approvals: Vec::new(), passed: Vec::new() };
        let converting = Work {
            level: Level::Autonomous,
            job: Job { to: name.clone(), key, ..work.job.clone() },
            start: Arc::new(Start { content: Content::default(), carried: Vec::new(), ..Start::clone(&work.start) }),
            received: vec![Handed { handoff: None, delivery: Arc::new(delivery) }],
            errand: Some(errand),
            joined: Vec::new(),
            why: None,
            notes: Vec::new(),
            previous: None,
            built: Vec::new(),
            line: work.line.for_errand(),
            earlier: None,
            ..work.clone()
        };
        let reply = self.give(converting, recall.clone()).await;
        self.tidy(name, work.run, work.phase_id, work.job.job, true);
        match reply {
            Reply::Delivered(mut content) if !content.is_empty() => {
                remove_credentials(&mut content.words);
                Ok(content)
            }
            Reply::Failed { cause, .. } | Reply::NotTaken { cause, .. } | Reply::Busy { cause, .. } => Err(cause),
            Reply::Refused { words, .. }
            | Reply::Question(Content { words, .. })
            | Reply::Conflict(Content { words, .. }) => Err(format!("{name} said: {words}")),
            _ => Err(format!("{name} delivered nothing")),
        }
    }

    pub(super) fn read_text(&self, piece: &Piece) -> Result<String, String> {
        if piece.size > LARGEST_READ {
            return Err(format!("{} is larger than {} MiB", piece.name, LARGEST_READ >> 20));
        }
        let mut bytes = Vec::new();
        self.pieces.copy_to(piece, &mut bytes).map_err(|error| error.to_string())?;
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed { Err(format!("{} is not UTF-8 text", piece.name)) } else { Ok(text.into_owned()) }
    }

    pub(super) fn keep_text(&self, name: String, text: &str) -> Result<Piece, String> {
        let name = PieceName::try_from(name).map_err(|bad| bad.to_string())?;
        self.pieces.keep(name, text.as_bytes()).map_err(|error| error.to_string())
    }
}

/// The text as the target type, and that type's extension, where nothing is lost on the way.
fn rewritten(text: &str, source: &MediaType, target: &MediaType) -> Option<(String, &'static str)> {
    let is_json = source.0.ends_with("json");
    match target.0.as_str() {
        _ if !is_json && !source.0.starts_with("text/") => None,
        "text/plain" => Some((text.to_owned(), "txt")),
        "text/markdown" => {
            let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
            let fence = "`".repeat(longest_run.max(2) + 1);
            Some((format!("{fence}{}\n{}\n{fence}", if is_json { "json" } else { "" }, text.trim_end()), "md"))
        }
        "application/json" if !is_json => Some((serde_json::Value::from(text).to_string(), "json")),
        _ => None,
    }
}

//! The replies that are lists. Each line starts with the message that leads on from it.

use std::fmt::Write as _;

use serde::Serialize;

use super::Reply;
use crate::event::spelling;
use crate::record::quoted;
use crate::runner::{InboxAsk, Summary};
use crate::service::{Error, Page, ProcessView};

fn list<T: Serialize>(page: Page<T>, none: &str, entry: impl Fn(&T) -> String) -> Result<Reply, Error> {
    let mut text: String = page.items.iter().map(entry).collect();
    if page.items.is_empty() {
        text += none;
    } else if page.next.is_some() {
        _ = writeln!(text, "There are more than these {}.", page.items.len());
    }
    Reply::new(text, page)
}

pub fn processes(mut all: Vec<ProcessView>) -> Result<Reply, Error> {
    all.retain(|process| process.may_start);
    list(Page { items: all, next: None }, "There is no process that you may start.\n", |process| {
        let mut text = format!("start {}\n", quoted(&process.id));
        process.goal.iter().for_each(|goal| _ = writeln!(text, "  goal: {}", quoted(goal)));
        for item in &process.carries {
            let need = if item.required { "required" } else { "optional" };
            _ = writeln!(text, "  carry {} ({need}): {}", quoted(&item.key), quoted(&item.words));
        }
        text
    })
}

pub fn runs(page: Page<Summary>) -> Result<Reply, Error> {
    list(page, "You have a part in no run.\n", |Summary { run, process, started, state, outcome, .. }| {
        let standing = outcome.map_or_else(|| spelling(state), |outcome| spelling(&outcome));
        format!("run {run}: status\n  {}, started {started:.0}, {standing}\n", quoted(process))
    })
}

pub fn inbox(page: Page<InboxAsk>) -> Result<Reply, Error> {
    list(page, "Nothing waits on you.\n", |InboxAsk { ask, run, process, what, since, question, .. }| {
        let (process, what, question) = (quoted(process), spelling(what), quoted(question));
        format!("run {run}: status\n  {process} waits for {what} (ask {ask}), since {since:.0}\n  {question}\n")
    })
}

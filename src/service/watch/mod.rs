//! Starts a run whenever a document's `watch: every=` comes due.

mod schedule;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

pub use schedule::Watch;

use super::{Error, Service, Site};
use crate::engine::{Trigger, World};
use crate::event::{Content, Epoch, Identified, Sender};
use crate::runner::{self, Desk, Opened};
use crate::store::{Party, Sight};
use crate::workspace::Document;
use schedule::{Place, Schedule};

/// The clock is read again this often, since it may be set, and the machine may sleep.
const LONGEST_PAUSE: Duration = Duration::from_millis(250);
const AFTER_A_FAILURE: Duration = Duration::from_secs(10);
/// Before a process's id, this names the memo of its [`Place`].
const MEMO: &str = "watch:";

/// Each watched process, and when to look at it next.
type Agenda = BTreeMap<String, (Arc<Schedule>, Option<Timestamp>)>;

impl Site {
    pub(super) fn schedule(&self, id: &str) -> Schedule {
        let (directory, now) = (&self.workspace.directory, Timestamp::now());
        let mut schedule = Schedule::of(self.library.known(id), &directory.settings.time_zone);
        let today = directory.settings.time_zone.to_datetime(now).date();
        let document = (!schedule.watches(now).is_empty()).then(|| self.document(id).ok()).flatten();
        let begun =
            document.iter().flat_map(|document| &document.process).find(|process| process.plan.effective <= today);
        let world = World { directory, now, epoch: Epoch(0) };
        if let Some(Err(reasons)) = begun.map(|process| from_the_clock().into_start(process, world, String::new())) {
            schedule.note_refusal(now, &reasons.join("; "));
        }
        schedule
    }
}

fn from_the_clock() -> Trigger {
    Trigger::new(Sender { name: "the clock".into(), identified: Identified::Watch })
}

impl Service {
    pub(super) async fn follow_watches(&self) {
        let (mut agenda, mut read) = (Agenda::new(), None);
        loop {
            let site = self.site();
            if read.as_ref().is_none_or(|last| !Arc::ptr_eq(last, &site)) {
                match self.agenda(&site, &agenda) {
                    Ok(fresh) => (agenda, read) = (fresh, Some(site.clone())),
                    Err(error) => tracing::error!(%error, "the watches could not be read"),
                }
            }
            let now = Timestamp::now();
            let due = agenda.iter_mut().filter(|(_, (_, next))| next.is_some_and(|next| next <= now));
            let looks = due.map(async |(id, (schedule, next))| {
                *next = self.look(&site, id, schedule).await.unwrap_or_else(|error| {
                    tracing::error!(process = id, %error, "a watch could not be attended to, and will be tried again");
                    Some(now + AFTER_A_FAILURE)
                });
            });
            futures_util::future::join_all(looks).await;
            let soonest = agenda.values().filter_map(|(_, next)| *next).min();
            let until = soonest.map(|next| next.duration_since(Timestamp::now()).try_into().unwrap_or_default());
            tokio::time::sleep(until.map_or(LONGEST_PAUSE, |until| LONGEST_PAUSE.min(until))).await;
        }
    }

    /// Every process that is watched, or was when last seen, to be looked at now.
    fn agenda(&self, site: &Site, last: &Agenda) -> Result<Agenda, Error> {
        let (remembered, now) = (BTreeSet::from_iter(self.quick().memos_under(MEMO)?), Timestamp::now());
        let mut agenda = Agenda::new();
        for id in site.library.ids().chain(remembered.iter().map(String::as_str)).collect::<BTreeSet<_>>() {
            let schedule = site.schedule(id);
            let is_news = last.get(id).is_none_or(|(known, _)| known.watches(now) != schedule.watches(now));
            for Watch { every, inert, .. } in schedule.watches(now).iter().filter(|_| is_news) {
                inert.iter().for_each(|why| tracing::warn!(process = id, every, why, "a watch starts no run"));
            }
            if remembered.contains(id) || schedule.tick_after(now).is_some() || !schedule.watches(now).is_empty() {
                agenda.insert(id.to_owned(), (Arc::new(schedule), Some(Timestamp::MIN)));
            }
        }
        Ok(agenda)
    }

    /// Fires a tick if one is due, and says when the next is. The start and the memo of it are one
    /// commit, so neither a crash nor a second server can lose a tick or repeat it.
    async fn look(&self, site: &Arc<Site>, id: &str, schedule: &Arc<Schedule>) -> Result<Option<Timestamp>, Error> {
        let (site, process, schedule) = (site.clone(), id.to_owned(), schedule.clone());
        let looked = self.0.runner.call(move |desk| {
            let (memo, unreadable) =
                (format!("{MEMO}{process}"), |why: serde_json::Error| runner::Error::Unable(why.to_string()));
            let before = desk.store().memo(&memo)?.map(|body| serde_json::from_str(&body)).transpose();
            let before: Place = before.map_err(unreadable)?.unwrap_or_default();
            let (tick, after) = schedule.step(before, desk.now());
            if after != before {
                desk.store().put_memo(&memo, &serde_json::to_string(&after).map_err(unreadable)?)?;
            }
            Ok((tick.map(|tick| fire(desk, &site, &process, tick)).transpose()?, before.due, after.due))
        });
        let (opened, was_due, due) = looked.await?;
        let next = due.map(tracing::field::display);
        match opened {
            Some(Opened::Refused(run, why)) => {
                tracing::warn!(process = id, %run, why = why.join("; "), next, "a watch's trigger was refused");
            }
            Some(opened) => tracing::info!(process = id, run = %opened.run(), next, "a watch came due"),
            None if due == was_due => {}
            None if due.is_some() => tracing::info!(process = id, next, "a watch is set"),
            None => tracing::warn!(process = id, "a process is no longer watched"),
        }
        Ok(due)
    }
}

fn fire(desk: &mut Desk, site: &Site, id: &str, tick: Timestamp) -> Result<Opened, runner::Error> {
    let directory = &site.workspace.directory;
    // Two texts of one version are a refusal like any other.
    let document = site.document(id).unwrap_or_else(|why| Arc::new(Document::unable(id, vec![why.to_string()])));
    let local = tick.display_with_offset(directory.settings.time_zone.to_offset(tick));
    let trigger = Trigger { content: Content::words(format!("The watch came due at {local}.")), ..from_the_clock() };
    let opened = desk.start(&document, trigger)?;
    // Nobody sent the trigger, so it is the owner who must be able to see its refusal.
    if let (Opened::Refused(run, _), Ok(process)) = (&opened, &document.process)
        && let Some(key) = directory.key_of(&process.plan.owner, &process.plan.roster)
    {
        desk.store().add_party(*run, &Party::Role(key), Sight::Whole)?;
    }
    Ok(opened)
}

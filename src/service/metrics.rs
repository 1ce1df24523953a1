//! What the server counts and logs. Neither holds any of a run's words.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::{Caller, Error, Service};
use crate::event::{Event, Fact, RunId, spelling};

type Labelled<M, const N: usize> = Family<[(&'static str, String); N], M>;

pub struct Metrics {
    started: Counter,
    closed: Labelled<Counter, 1>,
    sent: Counter,
    delivered: Counter,
    faults: Labelled<Counter, 1>,
    asked: Counter,
    refused: Counter,
    missed: Counter,
    requests: Labelled<Counter, 3>,
    request_seconds: Labelled<Histogram, 1>,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            started: Counter::default(),
            closed: Family::default(),
            sent: Counter::default(),
            delivered: Counter::default(),
            faults: Family::default(),
            asked: Counter::default(),
            refused: Counter::default(),
            missed: Counter::default(),
            requests: Family::default(),
            request_seconds: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 4.0, 8))),
        }
    }
}

impl Metrics {
    pub(super) fn note(&self, run: RunId, Event { phase, fact, .. }: &Event) {
        let phase = phase.as_deref();
        match fact {
            Fact::Started(start) => {
                tracing::info!(%run, process = start.process, by = &*start.by.name, "a run started");
                self.started.inc();
            }
            Fact::RunClosed(close) => {
                let outcome = spelling(&close.outcome);
                tracing::info!(%run, outcome, goal_reached = close.goal_reached, "a run closed");
                self.closed.get_or_create(&[("outcome", outcome)]).inc();
            }
            Fact::Retrying { fault, .. } | Fact::Unfinished(crate::event::Failure { fault, .. }) => {
                let (fault, retrying) = (spelling(fault), matches!(fact, Fact::Retrying { .. }));
                tracing::warn!(%run, phase, fault, retrying, "a job failed");
                self.faults.get_or_create(&[("fault", fault)]).inc();
            }
            Fact::Missed { .. } => {
                tracing::warn!(%run, phase, "a deadline was missed");
                self.missed.inc();
            }
            Fact::Sent(_) => _ = self.sent.inc(),
            Fact::Delivered { .. } => _ = self.delivered.inc(),
            Fact::Asked(_) => _ = self.asked.inc(),
            Fact::Refused { .. } => _ = self.refused.inc(),
            _ => {}
        }
    }

    /// `route` is a pattern and never a path, so that callers cannot add series.
    pub fn note_request(&self, method: &str, route: &str, status: u16, took: Duration) {
        let labels = [("method", method.to_owned()), ("route", route.to_owned()), ("status", status.to_string())];
        self.requests.get_or_create(&labels).inc();
        self.request_seconds.get_or_create(&[("route", route.to_owned())]).observe(took.as_secs_f64());
    }
}

impl Service {
    pub fn metrics(&self) -> &Metrics {
        &self.0.metrics
    }

    /// In the OpenMetrics text format. Any caller will do, so that a scraper needs no token that reads runs.
    pub async fn metrics_text(&self, _: &Caller) -> Result<String, Error> {
        let runs = Labelled::<Gauge, 1>::default();
        for (standing, count) in self.read(|desk| Ok(desk.store().count_runs()?)).await? {
            runs.get_or_create(&[("standing", spelling(&standing))]).set(count);
        }
        let (metrics, mut registry) = (self.metrics(), Registry::with_prefix("aproc"));
        registry.register("runs", "Runs in the store", runs);
        registry.register("runs_started", "Runs that this server started", metrics.started.clone());
        registry.register("runs_closed", "Runs that this server closed", metrics.closed.clone());
        registry.register("jobs_sent", "Work sent to holders", metrics.sent.clone());
        registry.register("jobs_delivered", "Work that holders delivered", metrics.delivered.clone());
        registry.register("job_faults", "Tries that failed", metrics.faults.clone());
        registry.register("asks", "Asks put to people", metrics.asked.clone());
        registry.register("messages_refused", "Messages that an open run refused", metrics.refused.clone());
        registry.register("deadlines_missed", "Deadlines and bounds that passed", metrics.missed.clone());
        registry.register("http_requests", "Requests answered", metrics.requests.clone());
        registry.register("http_request_seconds", "Time until the answer began", metrics.request_seconds.clone());
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry).map_err(std::io::Error::other)?;
        Ok(text)
    }
}

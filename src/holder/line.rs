//! The line between a runner and a holder that is at work.

use std::fmt;
use std::future::{Future, pending};
use std::pin::Pin;
use std::sync::Arc;

use super::Work;
use super::veil::Veil;
use crate::event::Content;

pub type Awaited<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// The runner's end of a [`Line`], which says what each call means.
pub trait Exchange: Send + Sync {
    fn progress(&self, text: &str);
    fn steer(&self) -> Awaited<'_, Content>;
    fn steered(&self) -> Awaited<'_, ()>;
    fn permit(&self, what: String) -> Awaited<'_, bool>;
    fn keep(&self, handle: String) -> Awaited<'_, ()>;

    /// The job has to wait for a slot.
    fn queued(&self) -> Awaited<'_, ()> {
        Box::pin(async {})
    }

    /// Whether anything may have been decided about the job since it was sent.
    fn has_news(&self) -> bool {
        false
    }

    /// Brings the work up to date as it is about to start. Returns whether it is still wanted.
    fn begin<'a>(&'a self, _work: &'a mut Work) -> Awaited<'a, bool> {
        Box::pin(async { true })
    }

    /// A holder is about to be given the work.
    fn starts(&self) {}
}

/// The holder's end. Where nobody listens, it does nothing and refuses every permission.
#[derive(Clone, Default)]
pub struct Line {
    pub(super) exchange: Option<Arc<dyn Exchange>>,
    is_errand: bool,
    veil: Option<Arc<Veil>>,
}

impl Line {
    pub fn to(exchange: Arc<dyn Exchange>) -> Self {
        Self { exchange: Some(exchange), is_errand: false, veil: None }
    }

    /// An errand is not the job: it takes none of the job's steers, and its outcome is not the job's to read back.
    pub(super) fn for_errand(&self) -> Self {
        Self { is_errand: true, ..self.clone() }
    }

    /// Keeps `key` out of the progress from now on.
    pub(super) fn hide(&mut self, key: &str) {
        self.veil = self.exchange.clone().map(|exchange| Arc::new(Veil::new(key, exchange)));
    }

    fn of_job(&self) -> Option<&Arc<dyn Exchange>> {
        self.exchange.as_ref().filter(|_| !self.is_errand)
    }

    /// More text for those who watch the run, cut anywhere. Credentials are removed, and it is never recorded.
    pub fn progress(&self, text: &str) {
        match (&self.veil, &self.exchange) {
            _ if text.is_empty() => {}
            (Some(veil), _) => veil.progress(text),
            (None, Some(exchange)) => exchange.progress(text),
            (None, None) => {}
        }
    }

    /// The owner's next `steer:`, each given once. It never comes if there is none, and is safe to cancel.
    pub async fn steer(&self) -> Content {
        match self.of_job() {
            Some(exchange) => exchange.steer().await,
            None => pending().await,
        }
    }

    /// The oldest steer that was taken and not yet confirmed has reached the agent, and will not lead its next turn.
    pub async fn steered(&self) {
        if let Some(exchange) = self.of_job() {
            exchange.steered().await;
        }
    }

    /// Asks the run's owner whether the agent may do something, and waits. It is `false` if the job ends first.
    /// Several calls at once are put to the owner one after another, and dropping one withdraws its ask.
    pub async fn permit(&self, what: String) -> bool {
        match &self.exchange {
            Some(exchange) => exchange.permit(what).await,
            None => false,
        }
    }

    /// Commits what [`super::Holder::read_back`] will need. It goes in the record, so it must be no secret.
    pub async fn keep(&self, handle: String) {
        if let Some(exchange) = self.of_job() {
            exchange.keep(handle).await;
        }
    }
}

impl fmt::Debug for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Line")
    }
}

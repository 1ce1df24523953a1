//! The line between a runner and a holder that is at work.

use std::fmt;
use std::future::{Future, pending};
use std::pin::Pin;
use std::sync::Arc;

use crate::event::Content;

pub type Awaited<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// The runner's end of a [`Line`], which says what each call means.
pub trait Exchange: Send + Sync {
    fn progress(&self, text: &str);
    fn steer(&self) -> Awaited<'_, Content>;
    fn steered(&self) -> Awaited<'_, ()>;
    fn permit(&self, what: String) -> Awaited<'_, bool>;
    fn keep(&self, handle: String) -> Awaited<'_, ()>;
}

/// The holder's end. Where nobody listens, as in a test run, it does nothing and refuses every permission.
#[derive(Clone, Default)]
pub struct Line(Option<Arc<dyn Exchange>>);

impl Line {
    pub fn to(exchange: Arc<dyn Exchange>) -> Self {
        Self(Some(exchange))
    }

    /// More text for those who watch the run, cut anywhere. Credentials are removed, and it is never recorded.
    pub fn progress(&self, text: &str) {
        if let Some(exchange) = &self.0 {
            exchange.progress(text);
        }
    }

    /// The owner's next `steer:`, each given once. It never comes if there is none, and is safe to cancel.
    pub async fn steer(&self) -> Content {
        match &self.0 {
            Some(exchange) => exchange.steer().await,
            None => pending().await,
        }
    }

    /// The oldest steer that was taken and not yet confirmed has reached the agent, and will not lead its next turn.
    pub async fn steered(&self) {
        if let Some(exchange) = &self.0 {
            exchange.steered().await;
        }
    }

    /// Asks the run's owner whether the agent may do something, and waits. It is `false` if the job ends first.
    /// Several calls at once are put to the owner one after another.
    pub async fn permit(&self, what: String) -> bool {
        match &self.0 {
            Some(exchange) => exchange.permit(what).await,
            None => false,
        }
    }

    /// Commits what [`super::Holder::read_back`] will need. It goes in the record, so it must be no secret.
    pub async fn keep(&self, handle: String) {
        if let Some(exchange) = &self.0 {
            exchange.keep(handle).await;
        }
    }
}

impl fmt::Debug for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Line")
    }
}

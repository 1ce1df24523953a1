//! `ListTasks`.

use a2a::{A2AError, ListTasksRequest, ListTasksResponse, Task, TaskState, TaskStatus};

use super::Session;
use super::task::state_of;
use crate::event::RunId;
use crate::runner::{Begun, RunState, Summary};
use crate::service::{Error, MOST_IN_A_PAGE, Page};
use crate::store::Filter;

/// `totalSize` stops here, so that a page does not cost as much as the whole list.
const MOST_COUNTED: usize = 1000;

impl Session {
    pub async fn list(&self, request: ListTasksRequest) -> Result<ListTasksResponse, A2AError> {
        let page_size = request.page_size.unwrap_or(50);
        let token = request.page_token.as_deref().filter(|token| !token.is_empty());
        let before =
            token.map(str::parse).transpose().map_err(|_| A2AError::invalid_params("no page has that token"))?;
        if !(1..=100).contains(&page_size) {
            return Err(A2AError::invalid_params("pageSize is from 1 to 100"));
        } else if request.status_timestamp_after.is_some() {
            return Err(A2AError::unsupported_operation("tasks cannot be listed by statusTimestampAfter"));
        }
        let total_size = self.matching(&request, None, MOST_COUNTED).await?.len() as i32;
        let found = self.matching(&request, before, page_size as usize + 1).await?;
        let Page { items, next } = Page::of(found, page_size as u32, |(run, _)| run.to_string());
        let mut tasks = Vec::new();
        for (run, task) in items {
            tasks.push(match request.include_artifacts {
                Some(true) => self.task(self.report(Begun::at(run)).await?).await?,
                _ => task,
            });
        }
        Ok(ListTasksResponse { tasks, next_page_token: next.unwrap_or_default(), page_size, total_size })
    }

    async fn matching(
        &self,
        wanted: &ListTasksRequest,
        mut before: Option<RunId>,
        most: usize,
    ) -> Result<Vec<(RunId, Task)>, Error> {
        let state = wanted.status.as_ref().filter(|state| **state != TaskState::Unspecified);
        let context = wanted.context_id.as_ref().filter(|context| !context.is_empty());
        let (open_only, mut found) = (state.is_some_and(|state| !state.is_terminal()), Vec::new());
        loop {
            let filter = Filter { most: MOST_IN_A_PAGE, before, open_only, ..Filter::default() };
            let Page { items, next } = self.service.runs(&self.caller, filter).await?;
            let contexts = self.contexts(items.iter().map(|summary| summary.run).collect()).await?;
            let tasks =
                items.iter().zip(contexts).map(|(summary, context)| (summary.run, self.outline(summary, context)));
            found.extend(tasks.filter(|(_, task)| {
                state.is_none_or(|state| *state == task.status.state) && context.is_none_or(|id| *id == task.context_id)
            }));
            if next.is_none() || found.len() >= most {
                found.truncate(most);
                return Ok(found);
            }
            before = items.last().map(|last| last.run);
        }
    }

    /// A summary lists no ask of an inner run, but a run that waits with no timer set waits on someone.
    fn outline(&self, Summary { run, state, outcome, wake, waiting, .. }: &Summary, context_id: String) -> Task {
        let is_asked = waiting.iter().any(|ask| *ask.on == **self.caller.name());
        let needs_input = is_asked || (*state == RunState::Waiting && (wake.is_none() || !waiting.is_empty()));
        let status = TaskStatus { state: state_of(*state, *outcome, needs_input), message: None, timestamp: None };
        Task { id: run.to_string(), context_id, status, artifacts: None, history: None, metadata: None }
    }
}

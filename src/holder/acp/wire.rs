//! The part of version 1 of the Agent Client Protocol that a client reads. What it does not know is passed over.

use std::fmt::Write as _;

use serde::Deserialize;
use serde_json::Value;

pub const VERSION: u16 = 1;

/// One line of JSON-RPC: a request, a notification or a response.
#[derive(Deserialize)]
pub struct Frame {
    pub id: Option<Value>,
    pub method: Option<String>,
    #[serde(default)]
    pub params: Value,
    #[serde(default)]
    pub result: Value,
    pub error: Option<RpcError>,
}

#[derive(Debug, Deserialize, thiserror::Error)]
#[error("{message}{}", data.as_ref().map_or(String::new(), |data| format!(" ({data})")))]
pub struct RpcError {
    pub code: i64,
    pub message: String,
    pub data: Option<Value>,
}

impl RpcError {
    pub const METHOD_NOT_FOUND: i64 = -32601;
    pub const INVALID_PARAMS: i64 = -32602;
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Initialized {
    pub protocol_version: u16,
    #[serde(default)]
    pub agent_capabilities: Value,
}

impl Initialized {
    pub fn takes_more_folders(&self) -> bool {
        self.agent_capabilities["sessionCapabilities"]["additionalDirectories"].is_object()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    pub session_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Prompted {
    pub stop_reason: StopReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    EndTurn,
    MaxTokens,
    MaxTurnRequests,
    Refusal,
    Cancelled,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Notification {
    pub session_id: String,
    pub update: Update,
}

#[derive(Deserialize)]
#[serde(tag = "sessionUpdate", rename_all = "snake_case")]
pub enum Update {
    AgentMessageChunk(Chunk),
    ToolCall(ToolCall),
    ToolCallUpdate(ToolCall),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Chunk {
    pub content: Block,
    pub message_id: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Block {
    Text {
        text: String,
    },
    #[serde(alias = "audio")]
    Image {
        data: String,
        mime_type: String,
    },
    ResourceLink {
        uri: String,
    },
    Resource {
        resource: Resource,
    },
    #[serde(other)]
    Other,
}

#[derive(Clone, Deserialize)]
pub struct Resource {
    pub uri: String,
    pub text: Option<String>,
    pub blob: Option<String>,
}

/// A tool call, or the fields of one that have changed.
#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolCall {
    pub tool_call_id: String,
    pub title: Option<String>,
    pub kind: Option<String>,
    pub status: Option<ToolStatus>,
    pub content: Option<Vec<ToolContent>>,
    pub locations: Option<Vec<Location>>,
    pub raw_input: Option<Value>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolStatus {
    Completed,
    Failed,
    #[serde(other)]
    Open,
}

#[derive(Clone, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum ToolContent {
    Content {
        content: Block,
    },
    Diff {
        path: String,
        old_text: Option<String>,
        new_text: String,
    },
    #[serde(other)]
    Other,
}

#[derive(Clone, Deserialize)]
pub struct Location {
    pub path: String,
}

impl ToolCall {
    pub fn over(self, earlier: Self) -> Self {
        Self {
            tool_call_id: self.tool_call_id,
            title: self.title.or(earlier.title),
            kind: self.kind.or(earlier.kind),
            status: self.status.or(earlier.status),
            content: self.content.or(earlier.content),
            locations: self.locations.or(earlier.locations),
            raw_input: self.raw_input.or(earlier.raw_input),
        }
    }

    pub fn name(&self) -> &str {
        self.title.as_deref().unwrap_or(&self.tool_call_id)
    }

    /// All that the agent has said of what the tool will do. The title alone is only the agent's summary.
    pub fn description(&self) -> String {
        let mut text = self.name().to_owned();
        self.kind.iter().for_each(|kind| _ = write!(text, "\nkind: {kind}"));
        self.locations.iter().flatten().for_each(|Location { path }| _ = write!(text, "\nfile: {path}"));
        self.raw_input.iter().for_each(|input| _ = write!(text, "\ninput: {input}"));
        for content in self.content.iter().flatten() {
            match content {
                ToolContent::Content { content: Block::Text { text: said } } => _ = write!(text, "\n{said}"),
                ToolContent::Diff { path, old_text, new_text } => {
                    let mut comparing = similar::TextDiff::configure();
                    comparing.timeout(std::time::Duration::from_millis(200));
                    let changes = comparing.diff_lines(old_text.as_deref().unwrap_or_default(), new_text);
                    _ = write!(text, "\n{}", changes.unified_diff().header(path, path));
                }
                ToolContent::Content { .. } | ToolContent::Other => {}
            }
        }
        text
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PermissionRequest {
    pub tool_call: ToolCall,
    pub options: Vec<PermissionOption>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PermissionOption {
    pub option_id: String,
    pub kind: OptionKind,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OptionKind {
    AllowOnce,
    RejectOnce,
    /// A choice that the agent would remember, and which is never made.
    #[serde(other)]
    Lasting,
}

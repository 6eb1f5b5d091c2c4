//! Standing in the runtime's place, to ask the tool service for calls as it does.

use guildhall_proto::common::journal_entry::Step;
use guildhall_proto::common::{JournalEntry, Lease, ModelReply, ToolCall};
use guildhall_proto::tools::RunCallRequest;
use prost::Message;
use redis::AsyncCommands;
use redis::aio::MultiplexedConnection;
use redis::streams::StreamPendingCountReply;

use crate::{Gate, Reply, Stack, Value, json, key};

/// A turn whose model never answers, so that its lease stays good and its journal is ours to write.
pub struct HeldTurn {
    redis: MultiplexedConnection,
    turn_id: String,
    lease: Lease,
}

impl HeldTurn {
    /// The stack must have had no turn yet.
    pub async fn start(stack: &Stack, agent: &str) -> Self {
        stack.model.script([Reply::text("never").held(&Gate::new())]);
        tokio::spawn(
            stack.completion(&json!({"model": agent, "messages": [{"role": "user", "content": "hi"}]})).send(),
        );
        stack.model.wait_requests(1).await;
        let (mut redis, stream) = (stack.redis.connection().await, format!("ready:sessions:{agent}"));
        let turns: Vec<String> = redis.keys(key("turn:*")).await.unwrap();
        let pending: StreamPendingCountReply =
            redis.xpending_count(key(&stream), "workers", "-", "+", 1).await.unwrap();
        let (held, fence) = (&pending.ids[0], pending.ids[0].times_delivered as u64);
        let lease = Lease { stream, entry_id: held.id.clone(), fence, holder: held.consumer.clone() };
        Self { redis, turn_id: turns[0].trim_start_matches(&key("turn:")).to_owned(), lease }
    }

    /// Journals a model's reply that makes this call, and returns the request that runs it.
    pub async fn journal(&mut self, tool: &str, arguments: &Value) -> RunCallRequest {
        let call = ToolCall { name: tool.to_owned(), arguments_json: arguments.to_string(), ..ToolCall::default() };
        let step = Some(Step::ModelReply(ModelReply { tool_calls: vec![call], ..ModelReply::default() }));
        let entry = JournalEntry { step }.encode_to_vec();
        let length: u32 = self.redis.rpush(key(format!("journal:{}", self.turn_id)), entry).await.unwrap();
        RunCallRequest {
            turn_id: self.turn_id.clone(),
            position: length - 1,
            call_index: 0,
            lease: Some(self.lease.clone()),
        }
    }
}

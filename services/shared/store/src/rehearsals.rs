//! The outward effects that test and shadow runs record in place of making them.

use std::time::Duration;

use guildhall_domain::RunId;
use guildhall_proto::common::RehearsedCall;
use prost::Message;
use redis::Cmd;

use crate::{Commit, Store, StoreError};

/// These fit in one gRPC message. The audit log has every call.
const MAX_KEPT: isize = 100;

fn key(run_id: &str) -> String {
    format!("run-rehearsed:{run_id}")
}

impl Commit {
    pub fn record_rehearsed(&mut self, run_id: &RunId, call: &RehearsedCall, retention: Duration) -> &mut Self {
        let key = key(run_id);
        self.write(&Cmd::rpush(&key, call.encode_to_vec())).write(&Cmd::ltrim(&key, 0, MAX_KEPT - 1));
        self.expire(&key, retention)
    }
}

impl Store {
    /// The first hundred, in order.
    pub async fn rehearsed(&self, run_id: &RunId) -> Result<Vec<RehearsedCall>, StoreError> {
        self.messages(&Cmd::lrange(key(run_id), 0, -1)).await
    }
}

use guildhall_proto::tools::AuditEvent;

use crate::{Commit, Queue};

impl Commit {
    /// Queues an entry for the audit log, in the same step as what it records.
    pub fn audit(&mut self, event: &AuditEvent) -> &mut Self {
        self.push(&Queue::AUDIT.lane(Queue::ALL, "log"), event)
    }
}

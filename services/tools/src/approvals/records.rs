//! An approval's id, its lookup, and its entry among open work.

use guildhall_proto::common::{OpenWork, WorkKind};
use guildhall_proto::tools::Approval;
use guildhall_store::Store;
use guildhall_store::tools::approvals;

use super::error::{DecisionError, Refusal};

/// No letter in it can be taken for a digit.
const ALPHABET: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";

pub fn new_id() -> String {
    let random = uuid::Uuid::new_v4().into_bytes();
    random[10..].iter().map(|byte| char::from(ALPHABET[usize::from(byte % 32)])).collect()
}

pub async fn load(store: &Store, id: &str) -> Result<Approval, DecisionError> {
    Ok(approvals::find(store, id).await?.ok_or_else(|| Refusal::NotFound(id.to_owned()))?)
}

/// The call as open work, without the person who asked.
pub fn work_of(approval: &Approval) -> OpenWork {
    // A conversation that has been reset is shown the title, so it must hold no outside text.
    let has_safe_title = approval.provenance.is_none() && !approval.title.is_empty();
    OpenWork {
        kind: WorkKind::Call.into(),
        id: approval.id.clone(),
        agent_id: approval.agent_id.clone(),
        title: if has_safe_title { approval.title.clone() } else { format!("use the tool `{}`", approval.tool) },
        lineage: approval.lineage.clone(),
        audience: approval.audience.clone(),
        ..OpenWork::default()
    }
}

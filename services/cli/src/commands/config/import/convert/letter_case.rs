//! Undoing the lower case in which OpenClaw stores ids.

use guildhall_config::platforms::feishu;

/// An id as its platform writes it. Only Feishu's are meant to be in lower case.
pub fn in_own_case(id: &str) -> String {
    if (feishu::DESCRIPTOR.is_id)(id) { id.to_owned() } else { id.to_uppercase() }
}

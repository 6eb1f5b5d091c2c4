//! What a bot may do in a channel, by Discord's own order of roles and overwrites.

use serde_json::Value;

use crate::channels::json::Lenient;

/// Those in `NEEDED`, with View Channels, Add Reactions and Create Public Threads.
pub const ASKED_AT_INVITATION: u64 = 1 << 6 | 1 << 10 | 1 << 11 | 1 << 15 | 1 << 16 | 1 << 35 | 1 << 38;
const ADMINISTRATOR: u64 = 1 << 3;
const NEEDED: [(u64, &str); 4] = [
    (1 << 11, "Send Messages"),
    (1 << 38, "Send Messages in Threads"),
    (1 << 15, "Attach Files"),
    (1 << 16, "Read Message History"),
];

/// The names of the permissions that a member lacks there, of those that a bot needs.
pub fn lacking(server: &str, roles: &Value, member: &Value, channel: &Value) -> Vec<&'static str> {
    let bits = |field: &Value| field.written().parse().unwrap_or(0_u64);
    let is_held = |id: &Value| member["roles"].items().contains(id);
    // The role that everyone has bears the server's id.
    let held = roles.items().iter().filter(|role| role["id"] == server || is_held(&role["id"]));
    let mut granted = held.fold(0, |all, role| all | bits(&role["permissions"]));
    if granted & ADMINISTRATOR != 0 {
        return Vec::new();
    }
    let layers: [&dyn Fn(&Value) -> bool; 3] = [&|id| id == server, &is_held, &|id| *id == member["user"]["id"]];
    for applies in layers {
        let overwrites = channel["permission_overwrites"].items().iter().filter(|it| applies(&it["id"]));
        let (denied, allowed) =
            overwrites.fold((0, 0), |(denied, allowed), it| (denied | bits(&it["deny"]), allowed | bits(&it["allow"])));
        granted = granted & !denied | allowed;
    }
    NEEDED.iter().filter(|(bit, _)| granted & bit == 0).map(|(_, name)| *name).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_later_layer_of_overwrites_wins_and_an_administrator_has_all() {
        let all = NEEDED.iter().map(|it| it.0).sum::<u64>().to_string();
        let roles = json!([{ "id": "1", "permissions": all }, { "id": "2", "permissions": "0" }, { "id": "3", "permissions": "8" }]);
        let lacks = |role: &str, overwrites: &[(&str, &str)]| {
            let overwrites: Value = overwrites.iter().map(|(id, kind)| json!({ "id": id, *kind: "2048" })).collect();
            lacking(
                "1",
                &roles,
                &json!({ "roles": [role], "user": { "id": "9" } }),
                &json!({ "permission_overwrites": overwrites }),
            )
        };
        assert_eq!(lacks("2", &[("1", "deny")]), ["Send Messages"]);
        assert_eq!(lacks("2", &[("2", "allow"), ("1", "deny")]), [""; 0]);
        assert_eq!(lacks("2", &[("9", "deny"), ("2", "allow")]), ["Send Messages"]);
        assert_eq!(lacks("3", &[("9", "deny")]), [""; 0]);
    }
}

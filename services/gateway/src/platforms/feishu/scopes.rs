//! Which permissions an app lacks for what its account is set to do.

use guildhall_config::{BotAccount, GroupPolicy};

/// Each list is one need, and any scope in it meets that need. The first is the one to recommend.
const ALWAYS: [&[&str]; 6] = [
    &["im:message.p2p_msg:readonly", "im:message.p2p_msg"],
    &[
        "im:message.group_at_msg:readonly",
        "im:message.group_at_msg",
        BOTS_MENTIONS[0],
        ALL_IN_GROUPS[0],
        ALL_IN_GROUPS[1],
    ],
    &["im:message:send_as_bot", "im:message"],
    &["im:message", "im:message:readonly"],
    &["im:resource", "im:resource:upload"],
    &["im:chat:readonly", "im:chat", "im:chat.members:read"],
];
const ALL_IN_GROUPS: &[&str] = &["im:message.group_msg", "im:message.group_msg.include_bot:read"];
const BOTS_MENTIONS: &[&str] = &["im:message.group_at_msg.include_bot:readonly", ALL_IN_GROUPS[1]];
const REACTIONS: &[&str] = &["im:message", "im:message.reactions:write_only"];

pub fn missing(account: &BotAccount, granted: &[&str]) -> Vec<&'static str> {
    let common = &account.common;
    let has_groups = match common.group_policy {
        GroupPolicy::Allowlist => !account.rooms.is_empty(),
        policy => policy == GroupPolicy::Open,
    };
    // Some companies won't grant this one, and a bot that is only ever mentioned can do without it.
    let hears_everything = common.history_limit != Some(0)
        || common.require_mention == Some(false)
        || account.room_entries().any(|room| room.require_mention == Some(false) || room.agents.is_some());
    let hears_bots = common.allow_bots.is_some_and(|it| it != guildhall_config::AllowBots::Flag(false));
    let further = [
        (has_groups && hears_everything, ALL_IN_GROUPS),
        (has_groups && hears_bots, BOTS_MENTIONS),
        (common.ack_reaction.is_some(), REACTIONS),
    ];
    let needs = ALWAYS.into_iter().chain(further.into_iter().filter_map(|(is_needed, need)| is_needed.then_some(need)));
    let mut missing: Vec<&str> =
        needs.filter(|need| !need.iter().any(|it| granted.contains(it))).map(|need| need[0]).collect();
    missing.sort_unstable();
    missing.dedup();
    missing
}

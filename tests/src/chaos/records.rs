//! What the fakes saw, and the promises that it must keep.

use std::collections::{BTreeMap, BTreeSet};

/// A message's name is `msg-<room>-<number>`. Each reply is `re <name> try <n>`, with an `n` of its own.
#[derive(Debug, Clone, Default)]
pub struct Records {
    /// By room, the messages in the order that they were sent.
    pub sent: BTreeMap<String, Vec<String>>,
    /// By room, the replies in the order that they were posted.
    pub posted: BTreeMap<String, Vec<String>>,
    /// The replies that the model was shown as its own earlier ones.
    pub remembered: BTreeSet<String>,
    /// Messages that stood twice in one history.
    pub heard_twice: BTreeSet<String>,
    /// How often each message's effect reached the outside.
    pub effects: BTreeMap<String, usize>,
    /// The effects that the model was told had happened.
    pub confirmed: BTreeSet<String>,
    /// The effects that need an approval, and whether the owner has given it.
    pub approved: BTreeMap<String, bool>,
    /// Those whose outcome came back to the agent.
    pub approvals_heard: BTreeSet<String>,
}

pub fn name_in(text: &str) -> Option<&str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').rfind(|word| word.starts_with("msg-"))
}

impl Records {
    pub fn unanswered(&self) -> usize {
        let count = |by_room: &BTreeMap<String, Vec<String>>| by_room.values().map(Vec::len).sum::<usize>();
        count(&self.sent).saturating_sub(count(&self.posted))
    }

    pub fn broken_promises(&self) -> Vec<String> {
        let mut broken = Vec::new();
        for (room, sent) in &self.sent {
            let answered: Vec<_> = self.posted.get(room).into_iter().flatten().filter_map(|it| name_in(it)).collect();
            let due = |at: usize| sent.get(at).map(String::as_str);
            if let Some(at) = (0..sent.len().max(answered.len())).find(|&at| due(at) != answered.get(at).copied()) {
                broken.push(format!("not once and in order: {:?} was due, and {:?} came", due(at), answered.get(at)));
            }
        }
        let posted: BTreeSet<_> = self.posted.values().flatten().collect();
        let unposted = self.remembered.iter().filter(|reply| !posted.contains(reply));
        broken
            .extend(unposted.map(|reply| format!("a stale writer: `{reply}` is in a transcript, and was not posted")));
        broken.extend(self.heard_twice.iter().map(|name| format!("{name} is in a transcript twice")));
        let repeated = self.effects.iter().filter(|(_, times)| **times > 1);
        broken.extend(repeated.map(|(name, times)| format!("the effect of {name} happened {times} times")));
        let missing = self.confirmed.iter().filter(|name| !self.effects.contains_key(*name));
        broken.extend(missing.map(|name| format!("the effect of {name} was reported, and did not happen")));
        let unapproved =
            self.approved.iter().filter(|(name, approved)| !**approved && self.effects.contains_key(*name));
        broken.extend(unapproved.map(|(name, _)| format!("the effect of {name} happened with no approval")));
        let lost = self.approved.keys().filter(|name| !self.approvals_heard.contains(*name));
        broken.extend(lost.map(|name| format!("the approval of {name} never came to an end")));
        broken
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sound() -> Records {
        let in_room = |texts: [&str; 2]| [("1".to_owned(), texts.map(str::to_owned).to_vec())].into();
        Records {
            sent: in_room(["msg-1-0", "msg-1-1"]),
            posted: in_room(["re msg-1-0 try 1", "re msg-1-1 try 3"]),
            remembered: ["re msg-1-0 try 1".to_owned()].into(),
            effects: [("msg-1-0".to_owned(), 1)].into(),
            confirmed: ["msg-1-0".to_owned()].into(),
            approved: [("msg-1-0".to_owned(), true)].into(),
            approvals_heard: ["msg-1-0".to_owned()].into(),
            ..Records::default()
        }
    }

    #[test]
    fn each_kind_of_breach_is_seen() {
        assert_eq!(sound().broken_promises(), [""; 0]);
        let breaches: [fn(&mut Records); 9] = [
            |records| records.posted.get_mut("1").unwrap().truncate(1),
            |records| records.posted.get_mut("1").unwrap().reverse(),
            |records| records.posted.get_mut("1").unwrap().push("re msg-1-1 try 4".into()),
            |records| records.remembered.extend(["re msg-1-1 try 2".into()]),
            |records| records.heard_twice.extend(["msg-1-0".into()]),
            |records| records.effects.extend([("msg-1-0".into(), 2)]),
            |records| records.effects.clear(),
            |records| records.approvals_heard.clear(),
            |records| records.approved.extend([("msg-1-0".into(), false)]),
        ];
        for (number, breach) in breaches.into_iter().enumerate() {
            let mut records = sound();
            breach(&mut records);
            assert_eq!(records.broken_promises().len(), 1, "breach {number}");
        }
    }
}

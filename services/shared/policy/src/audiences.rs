//! What one audience may see of the records of another: sessions, schedules and the config.

use std::collections::BTreeSet;

use guildhall_config::Config;
use guildhall_domain::{AgentId, Audience, PersonId};
use guildhall_proto::common::Turn;

/// The folder of a workspace that holds a folder for each audience but the owner.
pub const AUDIENCES: &str = "audiences";

/// An agent, and the audience that it is talking to.
pub type Conversation<'a> = (&'a AgentId, &'a Audience);

/// An agent reads only sessions of its present audience: its own, and in a room those of agents that it may write to
/// freely.
pub fn may_read_session(
    config: &Config,
    (reader, audience): Conversation,
    (agent, its_audience): Conversation,
) -> bool {
    let is_teammate = || audience.is_room() && config.edge(reader, agent).is_some_and(|edge| edge.forms.is_none());
    audience == its_audience && (reader == agent || is_teammate())
}

/// Each audience manages its own schedules. An owner in private also manages the rooms', but never another person's.
pub fn may_manage_schedule(config: &Config, audience: &Audience, its_audience: &Audience) -> bool {
    audience == its_audience || its_audience.is_room() && config.is_for_an_owner(audience)
}

/// The config is for an owner in private. An id that is linked to an owner shares their notes, but not their rights.
pub fn may_read_config(config: &Config, audience: &Audience, turn: &Turn) -> bool {
    let is_from_non_owner = turn.sender.is_some() && turn.cause.is_none() && !turn.sender_is_owner;
    config.is_for_an_owner(audience) && !is_from_non_owner
}

/// Every audience that may hold what a person said. With `identityLinks`, that is their linked name and each of its ids.
pub fn of_person(config: &Config, person: &PersonId) -> BTreeSet<Audience> {
    let mut links = config.session.identity_links.iter();
    let name = config.linked_name(person);
    let link = links.find(|(it, _)| Some(it.as_str()) == name || PersonId::linked(it) == *person);
    let linked = link
        .into_iter()
        .flat_map(|(name, ids)| ids.iter().filter_map(|id| id.parse().ok()).chain([PersonId::linked(name)]));
    linked.chain([person.clone()]).map(Audience::Person).collect()
}

#[cfg(test)]
mod tests {
    use guildhall_config::{Document, Env};

    use super::*;

    fn config() -> Config {
        let text = "{agents: {list: [{id: 'ada'}, {id: 'bo'}]}, owners: ['discord:1'],
            tools: {agentToAgent: {edges: [{from: 'ada', to: 'bo'}]}},
            session: {identityLinks: {mina: ['discord:7', 'telegram:8']}}}";
        Document::parse(text, &Env::default()).unwrap().config
    }

    fn audiences() -> [Audience; 3] {
        ["owner", "person:api:kim", "room:discord:2"].map(|text| text.parse().unwrap())
    }

    #[test]
    fn another_agents_session_is_read_only_in_the_same_room_and_along_an_edge() {
        let (config, [owner, kim, room], [ada, bo]) = (config(), audiences(), ["ada", "bo"].map(AgentId::from));
        assert!(may_read_session(&config, (&ada, &kim), (&ada, &kim)));
        assert!(may_read_session(&config, (&ada, &room), (&bo, &room)));
        assert!(!may_read_session(&config, (&bo, &room), (&ada, &room)));
        assert!(!may_read_session(&config, (&ada, &kim), (&bo, &kim)));
        assert!(!may_read_session(&config, (&ada, &owner), (&ada, &kim)));
    }

    #[test]
    fn an_owner_manages_the_rooms_schedules_and_no_other_persons() {
        let managed = |audience| audiences().map(|it| may_manage_schedule(&config(), &audience, &it));
        assert_eq!(audiences().map(managed), [[true, false, true], [false, true, false], [false, false, true]]);
    }

    #[test]
    fn a_linked_person_is_all_of_their_ids() {
        let ids = |person: &str| of_person(&config(), &person.into()).iter().map(Audience::folder).collect::<Vec<_>>();
        assert_eq!(ids("telegram:8"), ["person.discord.7", "person.linked.mina", "person.telegram.8"]);
        assert_eq!(ids("linked:mina"), ids("discord:7"));
        assert_eq!(ids("api:mina"), ["person.api.mina"]);
    }
}

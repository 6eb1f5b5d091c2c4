//! Who is who: the audience and the session of each person.

use guildhall_domain::{Audience, PersonId, Platform};

use crate::{Config, Descriptor};

const API: &str = Platform::API;

/// Who is who. A person is written as `channel:id`.
impl Config {
    /// The name that `identityLinks` gives a person.
    pub fn linked_name(&self, person: &str) -> Option<&str> {
        self.link_of(person).map(|(name, _)| name)
    }

    /// A person's link, and the entry of it that names them.
    fn link_of(&self, person: &str) -> Option<(&str, &str)> {
        let (channel, id) = person.split_once(':')?;
        let names_them = |entry: &&String| {
            let listed = match entry.split_once(':') {
                Some((on, listed)) if on == channel => listed,
                // An API caller's name is free text, which must not pass for a platform's id.
                None if channel != API => entry,
                _ => return false,
            };
            Descriptor::of(channel).map_or(listed == id, |platform| platform.is_same_id(listed, id))
        };
        let mut links = self.session.identity_links.iter();
        links.find_map(|(name, ids)| Some((name.as_str(), ids.iter().find(names_them)?.as_str())))
    }

    /// The audience of a person in private. The operator's token is always [`Audience::Owner`].
    pub fn audience_of(&self, person: &str) -> Audience {
        let (first, link) = (self.owners.first(), self.link_of(person));
        // An entry with no channel names strangers on the other platforms too, so it opens the root only to an owner.
        let is_joined = link.is_some_and(|(name, entry)| {
            first.is_some_and(|first| self.linked_name(first) == Some(name))
                && (entry.contains(':') || self.is_owner(person))
        });
        match link {
            _ if is_joined || first.is_some_and(|first| first == person) => Audience::Owner,
            Some((name, _)) => Audience::Person(PersonId::linked(name)),
            None => Audience::Person(person.into()),
        }
    }

    /// Whether this is some owner's private audience, and so has an owner's rights.
    pub fn is_for_an_owner(&self, audience: &Audience) -> bool {
        *audience == Audience::Owner || self.owners.iter().any(|owner| self.audience_of(owner) == *audience)
    }

    /// The same, for an audience as a turn carries it.
    pub fn names_an_owner(&self, audience: &str) -> bool {
        audience.parse().is_ok_and(|audience| self.is_for_an_owner(&audience))
    }

    /// The audience that a person's record belongs to now. It may have been stored before their ids were linked.
    pub fn audience_now(&self, stored_under: &Audience, person: &str) -> Audience {
        match stored_under {
            Audience::Room(_) => stored_under.clone(),
            Audience::Owner if person == PersonId::OPERATOR => Audience::Owner,
            _ => self.audience_of(person),
        }
    }

    /// The last part of the key of a person's private session.
    pub fn private_peer(&self, person: &str) -> String {
        match (self.linked_name(person), person.split_once(':').unwrap_or_default()) {
            (Some(name), _) => name.to_lowercase(),
            (None, (API, id)) => id.to_owned(),
            (None, (_, id)) => id.to_lowercase(),
        }
    }

    /// A person's session key under the present `identityLinks`. A key that names no person stays as it is.
    pub fn session_key_now(&self, session_key: &str, person: &str) -> String {
        const DIRECT: &str = ":direct:";
        let id = person.split_once(':').unwrap_or_default().1;
        let own = session_key.strip_suffix(id).and_then(|key| key.strip_suffix(DIRECT));
        match own.or(session_key.rsplit_once(DIRECT).map(|(scope, _)| scope)) {
            Some(scope) if scope.contains(':') => format!("{scope}{DIRECT}{}", self.private_peer(person)),
            _ => session_key.to_owned(),
        }
    }

    /// Whether a list of audiences names this one. There `owner` means every owner in private, and a person may be
    /// named by any of their ids.
    pub fn lists(&self, listed: &[String], audience: &Audience) -> bool {
        listed.iter().filter_map(|entry| entry.parse().ok()).any(|entry| match &entry {
            _ if entry == *audience => true,
            Audience::Owner => self.is_for_an_owner(audience),
            Audience::Person(person) => self.is_owner(person) && self.audience_of(person) == *audience,
            Audience::Room(_) => false,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn team() -> Config {
        let list = |ids: &str| ids.split(' ').map(str::to_owned).collect::<Vec<_>>();
        let mut config = Config { owners: list("discord:1 telegram:2 slack:U3 discord:4"), ..Config::default() };
        let links = [("Jay", "discord:1 telegram:2 api:jay 77"), ("mina", "slack:u3")];
        config.session.identity_links = links.map(|(name, ids)| (name.to_owned(), list(ids))).into();
        config
    }

    #[test]
    fn the_root_is_the_first_owners_with_the_ids_that_are_linked_to_theirs() {
        let config = team();
        let rights = |person| {
            let audience = config.audience_of(person);
            (audience.to_string(), config.is_for_an_owner(&audience))
        };
        let expected = [
            ("discord:1", "owner", true),
            ("telegram:2", "owner", true),
            ("api:jay", "owner", true),
            ("slack:U3", "person:linked:mina", true),
            ("discord:4", "person:discord:4", true),
            ("telegram:77", "person:linked:Jay", false),
            ("api:operator", "person:api:operator", false),
        ];
        for (person, audience, has_rights) in expected {
            assert_eq!(rights(person), (audience.to_owned(), has_rights), "{person}");
        }
    }

    #[test]
    fn a_session_key_follows_a_link_and_no_other_key_changes() {
        let config = team();
        assert_eq!(
            config.session_key_now("agent:a:telegram:b:direct:2", "telegram:2"),
            "agent:a:telegram:b:direct:jay"
        );
        assert_eq!(config.session_key_now("agent:a:direct:kim", "discord:4"), "agent:a:direct:4");
        for (key, person) in [("agent:direct:main", "discord:1"), ("agent:a:direct:x:direct:y", "api:x:direct:y")] {
            assert_eq!(config.session_key_now(key, person), key);
        }
    }
}

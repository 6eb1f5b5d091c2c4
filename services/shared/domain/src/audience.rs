//! Who may read a turn.

use std::{fmt, str::FromStr};

use sha2::{Digest, Sha256};

use crate::{PersonId, RoomId};

const MAX_FOLDER_BYTES: usize = 96;

/// Who can read what an agent says in a turn, and so which notes and files that turn may see.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Audience {
    /// The first owner and the operator, in private. The workspace's root is theirs.
    Owner,
    /// Anyone else in private, the other owners too.
    Person(PersonId),
    /// A room and its threads.
    Room(RoomId),
}

impl Audience {
    pub fn is_room(&self) -> bool {
        matches!(self, Self::Room(_))
    }

    /// A folder name of at most 96 bytes that no other audience has, even on a file system that
    /// ignores letter case: `room:chat:2001` is `room.chat.2001`.
    pub fn folder(&self) -> String {
        let id = self.to_string();
        let mut name = String::new();
        for byte in id.bytes() {
            match byte {
                b'a'..=b'z' | b'0'..=b'9' | b'-' => name.push(char::from(byte)),
                b':' => name.push('.'),
                _ => name.push_str(&format!("_{byte:02x}")),
            }
        }
        if name.len() > MAX_FOLDER_BYTES {
            let digest = hex::encode(&Sha256::digest(id.as_bytes())[..16]);
            name.truncate(MAX_FOLDER_BYTES - digest.len() - 1);
            name.extend(["~", &digest]);
        }
        name
    }
}

impl fmt::Display for Audience {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Owner => f.write_str("owner"),
            Self::Person(id) => write!(f, "person:{id}"),
            Self::Room(id) => write!(f, "room:{id}"),
        }
    }
}

/// Text that names no audience.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not an audience: write owner, person:<channel>:<id> or room:<channel>:<id>")]
pub struct InvalidAudience(String);

impl FromStr for Audience {
    type Err = InvalidAudience;

    fn from_str(text: &str) -> Result<Self, InvalidAudience> {
        match text.split_once(':') {
            None if text == "owner" => Ok(Self::Owner),
            Some(("person", id)) if !id.is_empty() => Ok(Self::Person(id.into())),
            Some(("room", id)) if !id.is_empty() => Ok(Self::Room(id.into())),
            _ => Err(InvalidAudience(text.to_owned())),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn an_audience_reads_back_and_shares_its_folder_with_no_other(
            ids in prop::array::uniform2("(x{90})?[aA.:_/~가]{1,3}"),
            are_rooms: [bool; 2],
        ) {
            let [one, other] = [0, 1].map(|at| match are_rooms[at] {
                true => Audience::Room(ids[at].as_str().into()),
                false => Audience::Person(ids[at].as_str().into()),
            });
            prop_assert_eq!(one.to_string().parse(), Ok(one.clone()));
            prop_assert_eq!(one.folder().eq_ignore_ascii_case(&other.folder()), one == other);
            prop_assert!(one.folder().len() <= MAX_FOLDER_BYTES && !one.folder().contains('/'));
        }
    }
}

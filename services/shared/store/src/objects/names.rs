//! What an object's name says: `<audience's folder>/<kind>/<millisecond>-<random>`.

use jiff::Timestamp;

/// Takes the place of an audience's folder. No audience has this one.
pub(crate) const AUDIT_FOLDER: &str = "team";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// One session's exchanges, with their journals. The time in its name is when it was written.
    Transcripts,
    /// Records that expire. The time in its name is when the last of them does.
    Records,
    /// A stretch of the audit log. The time in its name is when it was written.
    Audit,
}

impl Kind {
    const ALL: [Self; 3] = [Self::Transcripts, Self::Records, Self::Audit];

    pub fn word(self) -> &'static str {
        match self {
            Self::Transcripts => "transcripts",
            Self::Records => "records",
            Self::Audit => "audit",
        }
    }

    pub fn new_name(self, folder: &str, time: Timestamp) -> String {
        format!("{folder}/{}/{}-{:08x}", self.word(), time.as_millisecond(), uuid::Uuid::new_v4().as_fields().0)
    }
}

pub(crate) struct ObjectName<'a> {
    pub folder: &'a str,
    pub kind: Kind,
    pub time: Timestamp,
}

impl<'a> ObjectName<'a> {
    /// `None` for an object that Guildhall did not write.
    pub fn parse(name: &'a str) -> Option<Self> {
        let [folder, kind, last] = name.split('/').collect::<Vec<_>>()[..] else { return None };
        let kind = Kind::ALL.into_iter().find(|known| known.word() == kind)?;
        Some(Self { folder, kind, time: Timestamp::from_millisecond(last.split_once('-')?.0.parse().ok()?).ok()? })
    }
}

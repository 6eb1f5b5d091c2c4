//! What the owners, `health` and a refused caller are told when room runs short.

use guildhall_store::room::{Level, Room};
use guildhall_text::{Language, say};

pub struct Shortage {
    /// `redis`, `disk` or `objects`.
    pub place: &'static str,
    pub level: Level,
    /// The cause and the remedy.
    pub text: String,
}

/// Empty while there is ample room.
pub fn shortages(room: &Room, language: Language) -> Vec<Shortage> {
    let state = |level| if level == Level::Full { "full" } else { "low" };
    let (redis, disk) = (room.redis_level(), room.disk_level());
    let (percent, free) = ((room.redis_share() * 100.0) as u64, room.disk.map_or(0, |disk| disk.free_bytes >> 20));
    let fault = room.objects_fault.as_deref();
    let all = [
        ("redis", redis, say!(language, "shortage-redis", percent = percent, state = state(redis))),
        ("disk", disk, say!(language, "shortage-disk", free = free, state = state(disk))),
        (
            "objects",
            fault.map_or(Level::Ample, |_| Level::Low),
            say!(language, "shortage-objects", cause = fault.unwrap_or_default()),
        ),
    ];
    let short = all.into_iter().filter(|(_, level, _)| *level > Level::Ample);
    short.map(|(place, level, text)| Shortage { place, level, text }).collect()
}

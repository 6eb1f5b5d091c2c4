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
    let mut short = Vec::new();
    if redis > Level::Ample {
        let text =
            say!(language, "shortage-redis", percent = (room.redis_share() * 100.0) as u64, state = state(redis));
        short.push(Shortage { place: "redis", level: redis, text });
    }
    if let Some(free) = room.disk.filter(|_| disk > Level::Ample).map(|disk| disk.free_bytes >> 20) {
        let text = say!(language, "shortage-disk", free = free, state = state(disk));
        short.push(Shortage { place: "disk", level: disk, text });
    }
    if let Some(cause) = room.objects_fault.as_deref() {
        let text = say!(language, "shortage-objects", cause = cause);
        short.push(Shortage { place: "objects", level: Level::Low, text });
    }
    short
}

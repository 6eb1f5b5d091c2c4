//! What the services' processes use, as Linux counts it.

use guildhall_tests::{ROLES, Stack};

const DRIVER: &str = "driver and fake";

/// The sum over the roles, in MiB, of a field of `/proc/PID/<file>`.
pub fn memory(stack: &Stack, file: &str, field: &str) -> u64 {
    let kibibytes = ROLES.iter().map(|role| {
        let text = std::fs::read_to_string(format!("/proc/{}/{file}", stack.process(role).id())).unwrap();
        let line = text.lines().find_map(|line| line.strip_prefix(field)).unwrap();
        line.split_whitespace().next().unwrap().parse::<u64>().unwrap()
    });
    kibibytes.sum::<u64>() / 1024
}

/// Milliseconds of CPU so far, for each role, Redis, and the driver with its fakes.
pub async fn cpu(stack: &Stack) -> Vec<(&'static str, f64)> {
    let info: redis::InfoDict = redis::cmd("INFO").query_async(&mut stack.redis.connection().await).await.unwrap();
    let redis = ["used_cpu_sys", "used_cpu_user"].iter().map(|field| info.get::<f64>(field).unwrap() * 1000.0).sum();
    let roles = ROLES.into_iter().map(|role| (role, process_cpu(stack.process(role).id())));
    roles.chain([("redis", redis), (DRIVER, process_cpu(std::process::id()))]).collect()
}

/// The same for the roles and Redis together.
pub async fn services_cpu(stack: &Stack) -> f64 {
    cpu(stack).await.into_iter().filter(|(name, _)| *name != DRIVER).map(|(_, spent)| spent).sum()
}

/// A field of Redis's `INFO`.
pub async fn redis_figure(stack: &Stack, field: &str) -> f64 {
    let info: redis::InfoDict = redis::cmd("INFO").query_async(&mut stack.redis.connection().await).await.unwrap();
    info.get(field).unwrap()
}

/// Milliseconds of CPU so far, for the commands that the tool service has run to their end.
pub fn commands_cpu(stack: &Stack) -> f64 {
    cpu_in_stat(stack.process("tools").id(), 13)
}

fn process_cpu(id: u32) -> f64 {
    cpu_in_stat(id, 11)
}

/// The user and system times that begin at a field of `/proc/PID/stat`, counted from after the program's name.
fn cpu_in_stat(id: u32, first: usize) -> f64 {
    const TICK_MS: f64 = 10.0;
    let stat = std::fs::read_to_string(format!("/proc/{id}/stat")).unwrap();
    let user_and_system = stat.rsplit(')').next().unwrap().split_whitespace().skip(first).take(2);
    user_and_system.map(|ticks| ticks.parse::<f64>().unwrap() * TICK_MS).sum()
}

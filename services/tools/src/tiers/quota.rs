//! Hard limits, and the daily counts of those that allow a few calls.

use guildhall_config::HardLimit;
use guildhall_store::Store;
use guildhall_store::tools::quotas::DailyCount;

use crate::call::Call;
use crate::output::ToolError;
use crate::text;

/// One agent's count against one limit, today.
pub struct Quota {
    count: DailyCount,
    allowed: u32,
    refusal: String,
}

/// Refuses a call that meets a limit, and returns the counts that running it adds to.
pub async fn check(call: &Call, limits: Vec<(String, &HardLimit)>) -> Result<Vec<Quota>, ToolError> {
    let mut quotas = Vec::new();
    for (path, limit) in limits {
        let today = jiff::Timestamp::now().to_zoned_datetime(call.config().timezone()).date();
        // Named by what it picks, so that moving it in the file does not start its count again.
        let picked = text::sha256(format!("{} {:?} {}", limit.tool, limit.when, limit.per_day));
        let reason = limit.reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
        let refusal = match limit.per_day {
            0 => format!("the hard limit {path} forbids this call{reason}. No approval lifts it."),
            count => format!("the hard limit {path} allows {count} such calls a day{reason}. No approval lifts it."),
        };
        let count = DailyCount::new(&call.agent_id(), today, &picked[..16]);
        if count.get(call.store()).await? >= limit.per_day {
            return Err(ToolError::Refused(refusal));
        }
        if quotas.iter().all(|quota: &Quota| quota.count != count) {
            quotas.push(Quota { count, allowed: limit.per_day, refusal });
        }
    }
    Ok(quotas)
}

/// Counts a call that is about to run. Of calls that race for the last one of the day, one wins.
pub async fn spend(store: &Store, quotas: &[Quota]) -> Result<(), ToolError> {
    for Quota { count, allowed, refusal } in quotas {
        if count.increment(store).await? > *allowed {
            return Err(ToolError::refused(refusal));
        }
    }
    Ok(())
}

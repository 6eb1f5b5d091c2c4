//! Tokens and cost, added up.

use guildhall_proto::runtime::{GetUsageRequest, GetUsageResponse};
use guildhall_rpc::store_status;
use jiff::civil::Date;
use tonic::Status;

use super::{page, token};
use crate::{Runtime, budget};

const MAX_DAYS: u32 = 366;

pub async fn report(runtime: &Runtime, request: &GetUsageRequest) -> Result<GetUsageResponse, Status> {
    if request.days > MAX_DAYS {
        return Err(Status::invalid_argument(format!("usage is reported for at most {MAX_DAYS} days")));
    }
    let (size, start) = page(request.page_size, &request.page_token, 50, 500)?;
    let today = jiff::Timestamp::now().to_zoned_datetime(runtime.feed.current().config().timezone()).date();
    let back = std::iter::successors(Some(today), |day| day.yesterday().ok());
    let mut days: Vec<Date> = back.take(request.days.max(1) as usize).collect();
    days.reverse();

    let report = budget::usage::report(&runtime.store, &days, request.group_by(), &request.agent_id).await;
    let (rows, total) = report.map_err(store_status)?;
    let start = start.unwrap_or(0);
    let next = Some(start + size).filter(|&next| next < rows.len());
    let rows = rows.into_iter().skip(start).take(size).collect();
    Ok(GetUsageResponse { rows, total: Some(total), next_page_token: token(next) })
}

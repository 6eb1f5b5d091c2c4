//! Tokens and cost, added up.

use guildhall_proto::runtime::{GetUsageRequest, GetUsageResponse};
use guildhall_rpc::paging::{self, PageLimits};
use guildhall_rpc::store_status;
use jiff::civil::Date;
use tonic::Status;

use crate::{Runtime, budget};

const MAX_DAYS: u32 = 366;
const PAGE: PageLimits = PageLimits { default: 50, max: 500 };

pub async fn report(runtime: &Runtime, request: &GetUsageRequest) -> Result<GetUsageResponse, Status> {
    if request.days > MAX_DAYS {
        return Err(Status::invalid_argument(format!("usage is reported for at most {MAX_DAYS} days")));
    }
    let today = jiff::Timestamp::now().to_zoned_datetime(runtime.feed.current().config().timezone()).date();
    let back = std::iter::successors(Some(today), |day| day.yesterday().ok());
    let mut days: Vec<Date> = back.take(request.days.max(1) as usize).collect();
    days.reverse();

    let agent = super::filter(&request.agent_id);
    let report = budget::usage::report(&runtime.store, &days, request.group_by(), agent.as_ref()).await;
    let (rows, total) = report.map_err(store_status)?;
    let (rows, next_page_token) = paging::by_offset(rows, PAGE.size(request.page_size), &request.page_token)?;
    Ok(GetUsageResponse { rows, total: Some(total), next_page_token })
}

//! Reading a list that a service gives in pages.

/// Calls a list method page by page, and gives the entries of all pages, or the first `limit`:
/// `read_pages!(client.list_tasks(request).tasks, limit)`.
macro_rules! read_pages {
    ($client:ident.$method:ident($request:expr).$entries:ident) => {
        $crate::pages::read_pages!($client.$method($request).$entries, usize::MAX)
    };
    ($client:ident.$method:ident($request:expr).$entries:ident, $limit:expr) => {{
        let (client, request) = ($client.clone(), $request);
        guildhall_rpc::paging::collect_first($limit, move |page_token| {
            let (mut client, mut request) = (client.clone(), request.clone());
            request.page_token = page_token;
            async move {
                let page = client.$method(request).await?.into_inner();
                Ok((page.$entries, page.next_page_token))
            }
        })
    }};
}

pub(crate) use read_pages;

use super::*;

/// 뉴스 in EUC-KR.
const NEWS: &[u8] = b"\xb4\xba\xbd\xba";

fn served(body: &[u8], content_type: &str) -> Option<Value> {
    let (source, url, content_type) = ("wire".into(), "https://news.example/feed".into(), content_type.into());
    entries(&Feed { source, tz: Some("Asia/Seoul".into()), url, body: body.to_vec(), content_type })
}

#[track_caller]
fn items(body: &str) -> Value {
    served(body.as_bytes(), "").unwrap()["items"].take()
}

fn rss(items: &str) -> String {
    format!(r#"<rss version="2.0"><channel><title>Wire</title>{items}</channel></rss>"#)
}

#[test]
fn every_kind_of_feed_gives_the_same_item() {
    let rss = rss("<item><title>실적 발표</title><link>https://news.example/1</link>
        <description>&lt;p&gt;Up 5%&lt;/p&gt;</description><pubDate>2027-01-04 09:00:00</pubDate></item>");
    let feeds = [
        &format!("\u{feff}{rss}"),
        &format!("\n<br /><b>Warning</b>: {{late}}\n<?xml version=\"1.0\"?><!DOCTYPE rss><!-- <item> -->{rss}<p>0.2 s"),
        r#"<feed xmlns="http://www.w3.org/2005/Atom"><entry><source><title>Other</title></source><title>실적 발표</title>
            <link rel="self" href="/x"/><link href="/1"/><summary>Up 5%</summary><updated>2027-01-04T00:00:00Z</updated></entry></feed>"#,
        r#"<a:feed xml:base="/a/b/"><a:entry><a:title type="xhtml"><div>실적 <b>발표</b></div></a:title><a:link href='../../1'/>
            <a:content>Up 5%</a:content><a:modified>2027-02-01T00:00:00Z</a:modified><a:issued>2027-01-04T00:00:00Z</a:issued></a:entry></a:feed>"#,
        r#"<rdf:RDF><channel><items><rdf:Seq/></items></channel><item rdf:about="https://news.example/1"><title>실적 발표</title>
            <content:encoded><![CDATA[<p>Up 5%</p>]]></content:encoded><dc:date>2027-01-04T09:00+09:00</dc:date></item></rdf:RDF>"#,
        "<RSS><item><media:title>Photo</media:title><TITLE>실적 발표</TITLE><guid>https://news.example/1</guid>
            <description><p>Up 5%<br></description><pubdate>soon</pubdate><dc:date>20270104090000</dc:date>",
        r#"{"version": "https://jsonfeed.org/version/1.1", "items": [{"id": 1, "title": "실적 발표", "url": "/1",
            "content_html": "<p>Up 5%</p>", "date_published": "2027-01-04T00:00:00Z"}]}"#,
    ];
    let item = json!({"source": "wire", "title": "실적 발표", "url": "https://news.example/1",
                      "published_at": "2027-01-04T00:00:00Z", "summary": "Up 5%"});
    for feed in feeds {
        assert_eq!(items(feed), json!([item]), "{feed}");
    }
}

#[test]
fn what_xml_forbids_costs_no_entry_and_no_word() {
    for (written, title) in [
        ("R&D &amp; M&A", "R&D & M&A"),
        ("A&nbsp;&middot;&#160;B &bogus;", "A · B &bogus;"),
        ("be\u{8}ll\0 &#27;rung", "bell rung"),
        ("<속보> 1 < 2 <Update> it's", "<속보> 1 < 2 <Update> it's"),
        ("<![CDATA[&quot;<b>Up</b>&quot; & away]]>", "\"Up\" & away"),
        ("<![CDATA[never closed", "never closed"),
    ] {
        let read = items(&rss(&format!("<item><title>{written}</title></item><item><title>Next</title></item>")));
        assert_eq!([&read[0]["title"], &read[1]["title"]], [title, "Next"]);
    }
    let read = items(&rss("<item><title>Open<link>/view?id=1&section=2&amp;copy=3</link></item>"));
    assert_eq!([&read[0]["title"], &read[0]["url"]], ["Open", "https://news.example/view?id=1&section=2&copy=3"]);
}

#[test]
fn the_encoding_is_read_wherever_it_is_declared() {
    let feed = |label: &str, title: &[u8]| {
        let declaration =
            if label.is_empty() { String::new() } else { format!("<?xml version='1.0' encoding='{label}'?>") };
        [declaration.as_bytes(), b"<rss><item><title>", title, b"</title></item></rss>"].concat()
    };
    let wide = |start: &str, bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        let text = start.to_owned() + str::from_utf8(&feed("UTF-16", "뉴스".as_bytes())).unwrap();
        text.encode_utf16().flat_map(bytes).collect()
    };
    for (body, content_type) in [
        (feed("EUC-KR", NEWS), "text/xml; charset=ISO-8859-1"),
        (feed("ks_c_5601-1987", NEWS), "text/xml; charset=utf-8"),
        (feed("", NEWS), "text/xml;Charset=\"euc-kr\""),
        (feed("utf-8", NEWS), "text/xml; charset=euc-kr"),
        (feed("iso-8859-1", "뉴스".as_bytes()), "text/xml; charset=utf-8"),
        (feed("utf-16", "뉴스".as_bytes()), ""),
        (wide("\u{feff}", u16::to_le_bytes), "text/xml; charset=utf-8"),
        (wide("", u16::to_be_bytes), ""),
    ] {
        assert_eq!(served(&body, content_type).unwrap()["items"][0]["title"], "뉴스", "{content_type} {body:?}");
    }
}

#[test]
fn the_newest_are_kept_and_the_rest_counted() {
    let dated = |n: usize| format!("<item><pubDate>{}</pubDate></item>", Timestamp::from_second(n as i64).unwrap());
    let read = served(rss(&(0..MAX_ENTRIES + 2).map(dated).collect::<String>()).as_bytes(), "").unwrap();
    assert_eq!(read["omitted"], 2);
    assert_eq!(read["items"][MAX_ENTRIES - 1]["published_at"], "1970-01-01T00:00:02Z");
}

#[test]
fn an_entry_with_an_unreadable_date_stays_and_a_long_summary_is_cut() {
    let read =
        items(&rss(&format!("<item><pubDate>어제</pubDate><description>{}</description></item>", "가".repeat(3000))));
    assert_eq!(read[0]["published_at"], Value::Null);
    assert_eq!(read[0]["summary"].as_str().unwrap().chars().count(), MAX_SUMMARY_CHARS);
}

#[test]
fn an_error_page_is_not_an_empty_feed() {
    for page in [
        "<html><body>Back soon</body></html>",
        "<html><script>'<rss/>'</script>",
        "<rss><channel>",
        r#"{"items": []}"#,
        "",
    ] {
        assert_eq!(served(page.as_bytes(), ""), None, "{page}");
    }
    assert_eq!(items(&rss("")), json!([]));
}

#[test]
fn fuzz_feed_markup() {
    let feed = "<?xml encoding='utf-8'?><rss xml:base=\"/a\"><!-- c --><item><title><![CDATA[<b>뉴스</b>]]> & &#38; <</title>\
        <link rel=\"alternate\" href=\"/1?a=b\"/><guid>http://a</guid><dc:date>20270104</dc:date></item></rss>";
    guildhall_fuzz::fuzz(&[feed], |text| {
        let titles =
            xml::entries(text).unwrap_or_default().into_iter().map(|entry| markup::without_styling(&entry.title));
        assert!(titles.map(|title| title.len()).sum::<usize>() <= 5 * text.len());
    });
}

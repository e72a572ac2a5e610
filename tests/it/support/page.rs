//! Reading pages without a browser.

use reqwest::Method;

use super::Api;

impl Api {
    /// The HTML of a page that a stranger can see.
    pub async fn page(&self, route: &str) -> String {
        let reply = self.request(Method::GET, route).send().await.unwrap();
        let (status, html) = (reply.status(), reply.text().await.unwrap());
        assert!(status.is_success(), "{route}: {status}: {}", visible(&html));
        html
    }
}

/// What a reader sees of some HTML, with white space folded.
pub fn visible(html: &str) -> String {
    let text: String = html.split('<').map(|piece| piece.split_once('>').map_or(piece, |(_, after)| after)).collect();
    let folded = text.split_whitespace().collect::<Vec<_>>().join(" ");
    ['<', '>', '"', '\'', '&']
        .iter()
        .fold(folded, |text, &sign| text.replace(&format!("&#{};", sign as u8), &sign.to_string()))
}

//! S3, Google Cloud Storage and Azure, through `object_store`.
//!
//! Its own retries are off: they leave out errors of kinds that it does not know, and bodies of listings. Its messages
//! are never shown, since they hold URLs and servers' answers.

use super::transport::{client, ignores_range, of_connection, of_status, refused, version_of};
use crate::store::remote::service::{Listed, ObjectInfo};
use crate::store::url::{Url, is_web};
use futures_util::StreamExt;
use object_store::aws::AmazonS3Builder;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::client::{HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService};
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::path::Path as Key;
use object_store::{ClientOptions, Error, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, RetryConfig};
use reqwest::StatusCode;
use std::cell::Cell;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::sync::Arc;

tokio::task_local! {
    /// How the task's latest request ended, which the crate's errors do not tell.
    static LATEST: Cell<Latest>;
}

#[derive(Clone, Copy, Default)]
struct Latest {
    status: Option<StatusCode>,
    is_for_credentials: bool,
}

#[derive(Debug, Clone)]
struct Observed(reqwest::Client);

#[async_trait::async_trait]
impl HttpService for Observed {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        // Data is only ever read, and the services that give credentials are posted to or have such a header.
        let is_for_credentials = !request.method().is_safe()
            || ["metadata", "metadata-flavor"].iter().any(|name| request.headers().contains_key(*name));
        let response = self.0.call(request).await;
        let status = response.as_ref().ok().map(HttpResponse::status);
        _ = LATEST.try_with(|latest| latest.set(Latest { status, is_for_credentials }));
        response
    }
}

impl HttpConnector for Observed {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

fn translated(error: Error) -> io::Error {
    let Latest { status, is_for_credentials } = LATEST.with(Cell::get);
    let translated = match (&error, status) {
        (Error::InvalidPath { .. }, _) => refused("a key here has an empty part, `.` or `..`; rename it"),
        // Only the answer's body tells that from a missing object, which `on error` may pass over.
        (_, Some(StatusCode::NOT_FOUND)) if error.to_string().contains("NoSuchBucket") => {
            refused("there is no such bucket; check its name, and the endpoint")
        }
        (_, Some(status)) if !status.is_success() => of_status(status),
        _ => of_connection(&error),
    };
    if !is_for_credentials {
        return translated;
    }
    let fix = "set the service's environment variables, such as AWS_ACCESS_KEY_ID, or AWS_SKIP_SIGNATURE=true for public data";
    let kind = if translated.kind() == ErrorKind::Other { ErrorKind::Other } else { ErrorKind::Unsupported };
    io::Error::new(kind, format!("no credentials could be had: {translated}; {fix}"))
}

fn info_of(about: &ObjectMeta) -> ObjectInfo {
    let version = about.e_tag.as_deref().map_or_else(|| about.last_modified.timestamp().to_string(), version_of);
    ObjectInfo { len: about.size, version }
}

pub fn key_of(url: &Url) -> io::Result<Key> {
    if url.user.is_some() || url.query.is_some() {
        return Err(refused("a bucket's URL takes no password or query; put the credentials in the environment"));
    }
    Key::parse(url.path).map_err(|_| ErrorKind::NotFound.into())
}

/// The crate panics on these.
fn check_environment() -> io::Result<()> {
    const ENDPOINTS: [&str; 4] = ["AWS_ENDPOINT", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AZURE_STORAGE_ENDPOINT"];
    for (name, value) in std::env::vars_os() {
        let [name, value] = [&name, &value].map(|text| text.to_string_lossy());
        if (name.starts_with("AWS_") || name.starts_with("AZURE_STORAGE_")) && value.contains(['\r', '\n']) {
            return Err(refused(format!("{name} has a line break; remove it")));
        }
        if ENDPOINTS.contains(&&*name) && !Url::parse(&value).is_some_and(|url| is_web(url.scheme)) {
            return Err(refused(format!("{name} is no URL; begin it with `http://` or `https://`, or unset it")));
        }
    }
    Ok(())
}

#[derive(Clone)]
pub struct Bucket(Arc<dyn ObjectStore>);

impl Bucket {
    pub fn new(url: &Url) -> io::Result<Bucket> {
        check_environment()?;
        // A redirect would carry a session's token to another host.
        let connector = Observed(client(reqwest::redirect::Policy::none())?);
        let once = RetryConfig { max_retries: 0, ..RetryConfig::default() };
        let name = format!("{}://{}", url.scheme, url.host);
        macro_rules! build {
            ($builder:ty) => {
                (<$builder>::from_env().with_url(name).with_http_connector(connector).with_retry(once).build())
                    .map(|store| Bucket(Arc::new(store)))
            };
        }
        let (built, variables) = match url.scheme {
            "s3" => (build!(AmazonS3Builder), "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"),
            "gs" => (build!(GoogleCloudStorageBuilder), "GOOGLE_APPLICATION_CREDENTIALS"),
            _ => (build!(MicrosoftAzureBuilder), "AZURE_STORAGE_ACCOUNT_NAME and AZURE_STORAGE_ACCOUNT_KEY"),
        };
        built.map_err(|_| refused(format!("the bucket's name or settings are incomplete or wrong; check {variables}")))
    }

    pub async fn info(self, key: Key) -> io::Result<ObjectInfo> {
        if key.as_ref().is_empty() {
            return Err(ErrorKind::NotFound.into());
        }
        LATEST.scope(Cell::default(), async { Ok(info_of(&self.0.head(&key).await.map_err(translated)?)) }).await
    }

    pub async fn read(self, key: Key, range: Range<u64>) -> io::Result<(Vec<u8>, ObjectInfo)> {
        let read = async {
            let options = GetOptions { range: Some(range.into()), ..GetOptions::default() };
            let result = match (self.0.get_opts(&key, options).await, LATEST.with(Cell::get).status) {
                (Ok(result), _) => result,
                (_, Some(StatusCode::OK)) => return Err(ignores_range()),
                // The object ends before the range.
                (_, Some(StatusCode::RANGE_NOT_SATISFIABLE)) => return Ok((Vec::new(), self.clone().info(key).await?)),
                (Err(error), _) => return Err(translated(error)),
            };
            let info = info_of(&result.meta);
            let mut bytes = Vec::new();
            bytes.try_reserve_exact((result.range.end - result.range.start) as usize)?;
            let mut chunks = result.into_stream();
            while let Some(chunk) = chunks.next().await {
                bytes.extend_from_slice(&chunk.map_err(translated)?);
            }
            Ok((bytes, info))
        };
        LATEST.scope(Cell::default(), read).await
    }

    pub async fn list(self, folder: Key) -> io::Result<Vec<(String, Listed)>> {
        let list = async { self.0.list_with_delimiter(Some(&folder)).await.map_err(translated) };
        let found = LATEST.scope(Cell::default(), list).await?;
        let folders = found.common_prefixes.iter().map(|key| (key, Listed::Folder));
        let objects = found.objects.iter().map(|about| (&about.location, Listed::Object(Some(info_of(about)))));
        // Consoles mark a folder with an empty object of its name.
        let inside = folders.chain(objects).filter(|(key, _)| **key != folder);
        Ok(inside.filter_map(|(key, listed)| Some((key.filename()?.to_string(), listed))).collect())
    }
}

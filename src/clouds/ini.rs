//! INI files, as AWS profiles and vSphere's cloud config have them.

pub struct Setting<'a> {
    /// The text between the brackets of the last heading; empty before the first.
    pub section: &'a str,
    /// In lower case.
    pub key: String,
    /// Without its quotes, and without a comment that follows it.
    pub value: &'a str,
}

pub fn settings(text: &str) -> Vec<Setting<'_>> {
    let (mut settings, mut section) = (Vec::new(), "");
    for line in text
        .lines()
        .filter_map(|line| line.split([';', '#']).next())
        .map(str::trim)
    {
        if let Some((heading, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            section = heading.trim();
        } else if let Some((key, value)) = line.split_once('=') {
            settings.push(Setting {
                section,
                key: key.trim().to_ascii_lowercase(),
                value: value.trim().trim_matches('"'),
            });
        }
    }
    settings
}

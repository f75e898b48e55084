//! How much a page lists. Its counts always cover everything, and the JSON report has the rest.

const LARGEST_PAGE: usize = 1_900_000;

#[derive(Clone, Copy)]
pub struct Room {
    pub findings: usize,
}

impl Room {
    pub fn cells(self) -> usize {
        self.findings * 12
    }

    pub fn pools(self) -> usize {
        self.findings * 3
    }

    pub fn listed_hosts(self) -> usize {
        self.findings * 2
    }
}

/// A finding can be of any length, so the room is halved until the page fits.
pub fn fitted(render: impl Fn(Room) -> String) -> String {
    let mut room = Room { findings: 500 };
    loop {
        let page = render(room);
        if page.len() <= LARGEST_PAGE || room.findings <= 1 {
            return page;
        }
        room.findings /= 2;
    }
}

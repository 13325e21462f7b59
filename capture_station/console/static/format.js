// Numbers and names as people write them.

export const KINDS = {
  stack: "Stack",
  lightfield: "Light field",
  video: "Video",
  patterns: "Patterns",
  manual: "Snaps",
  folder: "Imported",
};
export const cameraOf = (kind) => (kind === "stack" ? "still_camera" : "video_camera");

export const rounded = (value, places = 1) => Number(value.toFixed(places));
export const aperture = (fNumber) => `f/${rounded(fNumber)}`;
export const counted = (count, noun) =>
  `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
export const lastPart = (path) => path.split(/[\\/]/).pop();

export function shutter(seconds) {
  return seconds < 0.3 ? `1/${Math.round(1 / seconds)} s` : `${rounded(seconds)} s`;
}

export function duration(seconds) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${rounded(seconds / 3600)} h`;
}

export function size(bytes) {
  if (bytes >= 1e9) return `${rounded(bytes / 1e9)} GB`;
  return `${rounded(bytes / 1e6, bytes < 1e7 ? 1 : 0)} MB`;
}

export function moment(seconds) {
  return new Date(seconds * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

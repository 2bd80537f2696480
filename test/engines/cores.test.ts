import { expect, test } from "vitest";
import { allowedCores, cpuQuota } from "../../src/engines/threads/cores.native.js";

const filesOf = (files: Record<string, string>) => (path: string) => files[path] && `${files[path]}\n`;

test.each([
  ["0-7", 4],
  ["0,4", 1],
  ["0-1,6", 3],
  ["0-255", 4],
])("of four cores with two threads each, the processors %s cover %i", (allowed, cores) => {
  const siblings = [0, 1, 2, 3, 4, 5, 6, 7].map((cpu) => [
    `/sys/devices/system/cpu/cpu${cpu}/topology/thread_siblings_list`,
    `${cpu % 4},${4 + (cpu % 4)}`,
  ]);
  const status = `Cpus_allowed:\tff\nCpus_allowed_list:\t${allowed}\nMems_allowed_list:\t0`;
  expect(allowedCores(filesOf({ "/proc/self/status": status, ...Object.fromEntries(siblings) }))).toBe(cores);
});

test("without the files nothing is limited", () => {
  const read = filesOf({ "/proc/self/status": "Cpus_allowed_list:\t0-3" });
  expect([allowedCores(read), cpuQuota(read)]).toEqual([Infinity, Infinity]);
});

test.each([
  ["0::/", { "cpu.max": "250000 100000" }, 2.5],
  ["0::/", { "cpu.max": "max 100000" }, Infinity],
  ["0::/jobs/7", { "jobs/cpu.max": "200000 100000", "jobs/7/cpu.max": "400000 100000" }, 2],
  ["4:cpu,cpuacct:/docker/f00\n0::/", { "cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000" }, 3],
  ["3:cpuset:/\n1:cpu:/", { "cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000" }, Infinity],
])("the control groups %j with %j allow %d cores", (groups, limits, quota) => {
  const files = Object.entries(limits).map(([path, text]) => [`/sys/fs/cgroup/${path}`, text]);
  expect(cpuQuota(filesOf({ "/proc/self/cgroup": groups, ...Object.fromEntries(files) }))).toBe(quota);
});

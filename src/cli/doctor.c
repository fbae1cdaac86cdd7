/* `batchsolve doctor`: gathers every rank's self-test, and reports the build, the GPUs, the
 * affinities and any problems. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/gpu.h"
#include "cli/command.h"
#include "cli/options.h"
#include "cpu/solver.h"
#include "io/io.h"
#include "run/checkup.h"
#include "run/json.h"
#include "run/launcher.h"

/* Returns a set of cores as text, such as "0-3,8". */
static bsv_text cores_text(const cpu_set_t *cores) {
    bsv_text list = {""};
    for (size_t first = 0, last = 0; first < CPU_SETSIZE; first = last = last + 1) {
        if (!CPU_ISSET(first, cores))
            continue;
        while (last + 1 < CPU_SETSIZE && CPU_ISSET(last + 1, cores))
            last++;
        bsv_append(list.text, sizeof list.text, "%s%zu", *list.text ? "," : "", first);
        if (last > first)
            bsv_append(list.text, sizeof list.text, "-%zu", last);
    }
    return list;
}

static json_t *libraries_json(const bsv_checkup *own) {
    const bsv_text all[] = {bsv_io_library_versions(), bsv_world_library_versions(),
                            bsv_cpu_library_versions(), own->versions, own->libraries};
    json_t *list = json_array();
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        if (*all[i].text)
            list = bsv_json_append(list, bsv_json_text(all[i].text));
    return list;
}

/* Lists each GPU once, however many ranks see it. It counts as tested if any rank tested it. */
static json_t *gpus_json(const bsv_checkup *all, int ranks) {
    json_t *gpus = json_object();
    for (const bsv_checkup *each = all; each < all + ranks; each++)
        for (int i = 0; i < each->gpu_count; i++) {
            const bsv_gpu_info *info =
                i == each->affinity.gpu ? &each->affinity.gpu_info : &each->gpus[i].info;
            bsv_text key = {""};
            bsv_append(key.text, sizeof key.text, "%d %s", each->affinity.node, info->uuid);
            if (json_object_get(gpus, key.text) && !each->gpus[i].is_tested)
                continue;
            gpus = bsv_json_set(
                gpus, key.text,
                json_pack("{s:o, s:o, s:o, s:i, s:I, s:b}", "host",
                          bsv_json_text(each->affinity.host), "name", bsv_json_text(info->name),
                          "uuid", bsv_json_text(info->uuid), "architecture", info->architecture,
                          "memory", (json_int_t)info->total_memory, "tested",
                          each->gpus[i].is_tested));
        }
    json_t *list = gpus ? json_array() : NULL;
    for (void *at = json_object_iter(gpus); at; at = json_object_iter_next(gpus, at))
        list = bsv_json_append(list, json_incref(json_object_iter_value(at)));
    json_decref(gpus);
    return list;
}

static json_t *ranks_json(const bsv_checkup *all, int ranks) {
    json_t *list = json_array();
    for (const bsv_checkup *each = all; each < all + ranks; each++) {
        const char *uuid = each->affinity.gpu_info.uuid;
        list = bsv_json_append(list, json_pack("{s:o, s:o, s:s, s:b}", "host",
                                               bsv_json_text(each->affinity.host), "gpu",
                                               *uuid ? bsv_json_text(uuid) : json_null(), "cores",
                                               cores_text(&each->affinity.cores).text, "cpu_tested",
                                               each->cpu_is_tested));
    }
    return list;
}

/* It tells of the first rank that lacks cuDSS, if any does. The result is JSON's null in a build
 * without CUDA. */
static json_t *cudss_json(const bsv_checkup *all, int ranks) {
    const bsv_checkup *shown = all;
    while (shown->has_cudss && shown < all + ranks - 1)
        shown++;
    if (!*shown->cudss)
        return json_null();
    char text[sizeof all->cudss + 256] = "";
    if (!shown->has_cudss)
        bsv_append(
            text, sizeof text,
            "cuDSS, which only --method cudss needs, was not found on %s: ", shown->affinity.host);
    bsv_append(text, sizeof text, "%s", shown->cudss);
    return json_pack("{s:b, s:o}", "found", shown->has_cudss, "text", bsv_json_text(text));
}

/* Lists the problems if `problems` is set, and the notes otherwise. A finding that several ranks
 * share is listed once, under the first of them. */
static json_t *findings_json(const bsv_checkup *all, int ranks, const bsv_gpu_use *use,
                             bool problems) {
    json_t *list = json_array();
    for (int rank = 0; rank < ranks; rank++) {
        bool is_new = *all[rank].finding && all[rank].is_healthy != problems;
        for (int earlier = 0; is_new && earlier < rank; earlier++)
            is_new = strcmp(all[earlier].finding, all[rank].finding) != 0;
        char text[sizeof all->finding + 128] = "";
        if (ranks > 1)
            bsv_append(text, sizeof text, "rank %d on %s: ", rank, all[rank].affinity.host);
        bsv_append(text, sizeof text, "%s%s", problems ? "" : "jobs run on the CPU, as ",
                   all[rank].finding);
        if (is_new)
            list = bsv_json_append(list, bsv_json_text(text));
    }
    if (*use->remark.text && use->used > 0 && use->are_shared == problems)
        list = bsv_json_append(list, json_string(use->remark.text));
    return list;
}

static bsv_code compile_report(const bsv_checkup *all, int ranks, json_t **report,
                               bsv_error *error) {
    bsv_affinity *affinities = calloc((size_t)ranks, sizeof *affinities);
    if (!affinities)
        return BSV_OUT_OF_MEMORY(error);
    for (int rank = 0; rank < ranks; rank++)
        affinities[rank] = all[rank].affinity;
    const bsv_gpu_use use = bsv_affinities_gpu_use(affinities, ranks);
    free(affinities);
    *report = json_pack("{s:s, s:s, s:b, s:o, s:o, s:o, s:o, s:o, s:o}", "version", bsv_version(),
                        "compiler", __VERSION__, "cuda", bsv_gpu_module_exists(), "libraries",
                        libraries_json(all), "cudss", cudss_json(all, ranks), "gpus",
                        gpus_json(all, ranks), "ranks", ranks_json(all, ranks), "notes",
                        findings_json(all, ranks, &use, false), "problems",
                        findings_json(all, ranks, &use, true));
    return *report ? BSV_SUCCESS : BSV_OUT_OF_MEMORY(error);
}

static void print_lines(const char *label, const json_t *lines) {
    for (size_t i = 0; i < json_array_size(lines); i++)
        printf("%-10s%s\n", label, json_string_value(json_array_get(lines, i)));
}

static void print_report(const json_t *report) {
    printf("build     batchsolve %s, %s CUDA, compiler %s\n", bsv_json_text_at(report, "version"),
           json_is_true(json_object_get(report, "cuda")) ? "with" : "without",
           bsv_json_text_at(report, "compiler"));
    print_lines("library", json_object_get(report, "libraries"));
    const json_t *cudss = json_object_get(report, "cudss");
    if (json_is_object(cudss))
        printf("optional  %s\n", bsv_json_text_at(cudss, "text"));
    const json_t *gpus = json_object_get(report, "gpus"), *ranks = json_object_get(report, "ranks");
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *gpu = json_array_get(gpus, i);
        printf("gpu       %s on %s: %s, sm_%d, %s; self-test %s\n", bsv_json_text_at(gpu, "uuid"),
               bsv_json_text_at(gpu, "host"), bsv_json_text_at(gpu, "name"),
               (int)json_integer_value(json_object_get(gpu, "architecture")),
               bsv_bytes_text(json_integer_value(json_object_get(gpu, "memory"))).text,
               json_is_true(json_object_get(gpu, "tested")) ? "ok" : "not done");
    }
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        const json_t *rank = json_array_get(ranks, i);
        printf("rank %-4zu host %s, GPU %s, cores %s; CPU self-test %s\n", i,
               bsv_json_text_at(rank, "host"),
               *bsv_json_text_at(rank, "gpu") ? bsv_json_text_at(rank, "gpu") : "none",
               bsv_json_text_at(rank, "cores"),
               json_is_true(json_object_get(rank, "cpu_tested")) ? "ok" : "failed");
    }
    print_lines("note", json_object_get(report, "notes"));
    print_lines("problem", json_object_get(report, "problems"));
}

static bsv_code report_all(const bsv_checkup *all, int ranks, bool as_json, bsv_error *error) {
    json_t *report = NULL;
    BSV_TRY(compile_report(all, ranks, &report, error));
    const int64_t problems = (int64_t)json_array_size(json_object_get(report, "problems"));
    if (as_json) {
        BSV_TRY(bsv_print_json(report, error));
    } else {
        print_report(report);
        json_decref(report);
    }
    fflush(stdout);
    return problems == 0 ? BSV_SUCCESS
                         : BSV_FAIL(error, BSV_FAILED, "doctor found %d problem%s", (int)problems,
                                    bsv_plural(problems));
}

static bsv_code run_doctor(bsv_invocation *invocation, bsv_error *error) {
    const bsv_world *world = invocation->world;
    bsv_checkup own, *all = NULL;
    bsv_checkup_make(world, &own);
    bsv_code code = bsv_world_gather(world, &own, sizeof own, (void **)&all, error);
    if (code == BSV_SUCCESS && world->rank == 0)
        code = report_all(all, world->size, invocation->settings.json, error);
    free(all);
    return bsv_world_agree(world, code, error);
}

const bsv_command bsv_doctor_command = {
    .name = "doctor",
    .summary =
        "show the build, the GPUs and each rank's place, test them, and explain what is wrong",
    .arguments = "",
    .examples =
        "  batchsolve doctor\n"
        "  srun --mpi=$(batchsolve --mpi-plugin) --nodes=2 --gpus-per-node=1 batchsolve doctor\n",
    .scope = BSV_FOR_DOCTOR,
    .run = run_doctor,
};

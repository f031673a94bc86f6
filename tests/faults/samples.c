#include "samples.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <zip.h>
#include <zlib.h>

#include "base/memory.h"
#include "compressed.h"

#define BYTES(literal) literal, sizeof(literal) - 1

/* The dictionary must take 0x38 bytes. */
#define NPY(type, shape) "\x93NUMPY\1\0\x38\0{'descr':'" type "','fortran_order':False,'shape':(" shape ")}   \n"
#define NPZ(format, first, second)                                                                      \
    "format.npy@@" NPY("|S3", "    ") format "@@shape.npy@@" NPY("|u1", "2,  ") "\2\3@@data.npy@@" NPY( \
        "|i1", "4,  ") "\1\2\3\4@@" first ".npy@@" NPY("|u1", "4,  ") "\0\1\0\1@@" second

static const struct {
    const char *path, *bytes;
    size_t size;
} written[] = {
    {"tables/ratings", BYTES("ann,tea,5\nbob,tea,3\nann,pie,1\ncy,jam,4\nbob,pie,2\ncy,tea,4\ndi,jam,1\ndi,pie,5\n"
                             "ann,jam,2\nbob,egg,3\ncy,egg,1\ndi,egg,2\nann,tea,4\ncy,pie,3\ndi,tea,2\nbob,jam,5\n")},
    {"tables/earlier", BYTES("ann,tea,5\nbob,egg,3\ncy,jam,4\n")},
    {"tables/movielens", BYTES("1::tea::5::978300760\n1::pie::3.5::978302109\n2::7::1e0::978301968\n")},
    {"tables/spreadsheet", BYTES("\xef\xbb\xbfsep=;\r\nuser;item;rating\r\n\"a \"\"b\"\"\";\"c\r\nd\";4,5\r\n;;\r\n"
                                 "Zo\xc3\xab;x;3\r\n")},
    {"tables/clicks", BYTES("user\titem\tdate\n1\t2\t2020-01-02\n1\t2\t2020-01-03\n2\t3\t2020-01-03\n")},
    {"tables/events", BYTES("user,item,event,date\nann,tea,view,01/02/2020 9:30 PM\nann,pie,buy,13/02/2020\n"
                            "bob,tea,view,2020-02-03T10:00:00.5+01:00\nbob,jam,return,\nbob,pie,view,1580000000000\n"
                            "cy,jam,buy,3 Feb 2020\ncy,tea,view,04/02/20\ncy,tea,buy,05.02.2020 10:00\n")},
    {"matrices/label-lists",
     BYTES("text,label,w\ngreen tea,a|b,1\ncold pie,b,2\ngreen pie,,0.5\nhot tea,a,0\nhot jam,\"['a', 'b']\",1\n")},
    {"matrices/spelt-vectors", BYTES("id,vector\na,\"[0.5, 1]\"\nb,\"[2.5\n nan]\"\nc,\nd,{np.float32(1.5) 2}\n")},
    {"text/suffixes",
     BYTES("Ann N PER-B\n's V O\nin P O\nU.S. N LOC-B\n\nBo N PER-B\nLee N PER-I\nran:2 V O\n1.5 N O\n")},
    {"text/value-templates", BYTES("word[0]\nvalue(word[1])\n")},
    {"tables/weights", BYTES("--event-weights view=1,buy=5,*=0\n--date-order mdy\n--weight-column 4\n"
                             "a,b,buy,2,1/2/2020\na,c,cart,1,1/3/2020\n")},
    {"tables/revised", BYTES("ann,tea,5,978300760\nann,tea,1,978300000\nbob,tea,3,978301968\n")},
    {"tables/names", BYTES("movieId,title\n1,\"Tea, The\"\n2,Pie\n")},
    {"tables/labels", BYTES("a\n\"b\"\n a \n")},
    {"tables/named-labels", BYTES("id,label\n1,a\n2,b\n3,a\n")},
    {"tables/hosts", BYTES("# rack 1\na\nb.example:2\nme@c slots=3 max_slots=4\nb.example:1 # again\n")},
    {"tables/npy", BYTES(NPY("<U1", "3,  ") "a\0\0\0\xe9\0\0\0a\0\0\0")},
    {"tables/flags", BYTES("--separator |\n--header true\n--decimal-comma true\n--quoting false\n--user-column b\n"
                           "--item-column 1\n--rating-column 3\n--name-column 2\na|b|c\n1|2|3,5\n")},
    {"tables/wide",
     BYTES("--layout wide\n--skip-lines 1\n--comment !\nnote\nuser;tea;pie\n!a \"b\n1.0;4;\nNULL;2;3\n")},
    {"tables/lists", BYTES("--layout lists\nann tea pie jam\nbob pie\n")},
    {"tables/pivot", BYTES("userId,10,11,12\n1.0,5,,2\n2.0,,3,1\n")},
    {"tables/unusual", BYTES("p,q,stars\nann,tea,5\nNULL,tea,3\nbob,pie,1\nbob,tea,2\n")},
    {"matrices/mixed",
     BYTES("id,body,plan,x,time,label\n1,green tea in a pot,a,1,1700000001,t\n2,an apple pie,b,,1700000009,p\n"
           "3,black tea for two,,2,1700000002,t\n4,a pie of plums,b,7,1700000008,p\n"
           "5,tea with milk,a,1,1700000003,t\n6,cold pork pie,c,9,1700000007,p\n")},
    {"tables/json", BYTES("{\"user\":\"ann\",\"item\":7,\"rating\":4.5,\"more\":{\"a\":[1]}}\r\n\n"
                          "{\"item\":18446744073709551615,\"user\":\"Zo\\u00eb\",\"rating\":null}\n"
                          "{\"user\":\"\\ud83c\\udf75\",\"item\":7,\"rating\":2e0}")},
    {"tables/json-lists", BYTES("{\"user\":1,\"items\":[5,6]}\n{\"user\":2,\"items\":[]}\n{\"user\":3,\"items\":6}\n")},
    {"matrices/json", BYTES("{\"text\":\"green\\ttea\",\"at\":[1,2.5],\"labels\":[\"a\",\"b\"],\"is\":true}\n"
                            "{\"text\":\"an apple pie\",\"at\":null,\"labels\":[],\"is\":false}\n")},
    {"text/json", BYTES("{\"tokens\":[\"Ann\",\"\\\"a\\\"\"],\"pos\":[\"N\",\"V\"],\"tags\":[\"B-PER\",\"O\"]}\n"
                        "{\"tokens\":[\" \"],\"pos\":[\"P\"],\"tags\":[\"O\"]}\n")},
    {"matrices/totals", BYTES("name,kind,x,y\nr1,a,1,2\nr2,b,2,\nr3,a,4,1\nr4,b,1,1\nTotal,c,8,4\n")},
    {"matrices/libsvm", BYTES("1 1:1 3:2\n2 2:1.5\n1,2 qid:3 1:-1 2:1e-1 # note\n2 2:2 3:1\n1 1:4\n2 2:3 1:1\n"
                              "1 1:2 3:5\n2 3:7\n")},
    {"matrices/counts", BYTES("1 1:1 3:9\n2 2:1 3:9\n1 1:2 3:8\n2 2:2 3:9\n1 1:1 3:7\n2 2:1 3:8\n1 3:6\n2 2:1 3:7\n")},
    {"matrices/dense", BYTES("1,0,2\n0,1.5,0\n-1,3,0\n0,2,1\n4,0,0\n1,3,0\n2,0,5\n0,0,7\n")},
    {"matrices/thin", BYTES("1 1:1\n2 2:1\n1 1:2\n2\n1 3:1\n2\n1\n2 2:3\n1\n")},
    {"matrices/points", BYTES("1,0,2\n0,1,0\n1,3,0\n0,2,1\n4,0,0\n7,3,0\n2,0,5\n0,0,7\n5,5,5\n9,1,4\n3,8,2\n")},
    {"matrices/named", BYTES("id\tx\ty\tz\nfirst\t1\t2\t0\nsecond\t3\t4\t1\n")},
    {"matrices/mtx", BYTES("%%MatrixMarket matrix coordinate real symmetric\n% note\n3 3 3\n1 1 2\n3 1 -1\n2 2 .5\n")},
    {"matrices/mtx-array", BYTES("%%MatrixMarket matrix array integer general\n2 3\n1\n2\n3\n4\n5\n6\n")},
    {"matrices/npy-half", BYTES(NPY(">f2", "1, 3") "\x3c\0\x40\0\0\1")},
    {"matrices/csc", BYTES(NPZ("csc", "indices", "indptr.npy@@" NPY("|u1", "4,  ") "\0\2\3\4"))},
    {"matrices/coo", BYTES(NPZ("coo", "row", "col.npy@@" NPY("|u1", "4,  ") "\0\2\0\1"))},
    {"matrices/stack",
     BYTES("\x93NUMPY\1\0\x35\0{'descr':'|b1','fortran_order':True,'shape':(2,2,2)}\n\1\0\0\1\1\1\0\1")},
    {"matrices/savez", BYTES("ids.npy@@" NPY("|u1", "2,  ") "\7\6@@x.npy@@" NPY("|i1", "2, 2") "\1\2\3\4")},
    {"matrices/tensors", BYTES("\x70\0\0\0\0\0\0\0{\"x\":{\"dtype\":\"BF16\",\"shape\":[2,1],\"data_offsets\":[0,4]},"
                               "\"i\":{\"dtype\":\"U8\",\"shape\":[2],\"data_offsets\":[4,6]}}   \x80\x3f\0\x40\7\6")},
    {"matrices/fvecs", BYTES("\2\0\0\0\0\0\x80\x3f\0\0\0\x40\2\0\0\0\0\0\x80\xbf\0\0\0\x3f")},
    {"tables/mtx", BYTES("%%MatrixMarket matrix coordinate integer general\n3 2 4\n3 2 5\n1 2 0\n1 1 2\n3 2 1\n")},
    {"cells/a_matrix.mtx", BYTES("%%MatrixMarket matrix coordinate integer general\n3 2 3\n1 1 4\n3 1 1\n2 2 7\n")},
    {"cells/a_features.tsv", BYTES("E1\tA\tGene Expression\nE2\tA\tGene Expression\nP1\tB\tAntibody Capture\n")},
    {"cells/a_barcodes.tsv", BYTES("AAAC-1\nAAAG-1\n")},
    {"matrices/flags", BYTES("--label-column y\n--id-column 1\n--text-column t\nid,t,y\n1,\"Green tea\",a\n2,pie,b\n")},
    {"matrices/transposed", BYTES("--transpose true\n--index-base 0\n--format libsvm\n1 0:1 2:2\n0 1:1\n")},
    {"text/documents", BYTES("__label__a Green tea, and the tea's pot\n__label__b apple pie\n\n__label__a tea for 2\n"
                             "__label__b __label__a CAFE\xcc\x81 pie\n__label__b \xe8\x8c\xb6 pie\n__label__a pot\n")},
    {"text/documents-csv", BYTES("__label__a,\"tea, \"\"green\"\"\"\n__label__b\xc2\xa0__label__a,,pie\n")},
    {"text/conll-csv", BYTES("My tags,\n,\nword,tag\n\"5\"\"\",\"a\"\"b\"\n\",\",P\n,\ntea,N\n")},
    {"text/conll", BYTES("-DOCSTART- X O\n\nAnn N B-PER\nLee N I-PER\nruns V O\n\nZoe\xcc\x88 N B-PER\nran V O\n\n"
                         "In P O\nRome N B-LOC\n\n42 D O\n")},
    {"text/conllu", BYTES("# text = Don't\n1-2\tDon't\t_\t_\t_\t_\t_\t_\t_\t_\n1\tDo\tdo\tAUX\tV\t_\t0\troot\t_\t_\n"
                          "2\tn't\tnot\tPART\tR\t_\t1\tneg\t_\t_\n\n")},
    {"text/conll-table",
     BYTES(",sentence_id,word,pos,tag\n0,1,Ann,N,B-PER\n1,,ran,V,O\n2,2,Rome,N,B-LOC\n3,2,fell,V,O\n")},
    {"text/conllu-plus",
     BYTES("# global.columns = ID FORM NER MISC\n1-2\tAnn's\t_\t_\n1\tAnn\tB-PER\t_\n2\t's\tO\t_\n\n")},
    {"text/plain", BYTES("Ann runs in Rome\nZoe ran\n")},
    {"text/templates", BYTES("# note\nword[0]\nsuffix3(word[0]) lower(word[-1])\nshape(word[1])\n")},
    {"text/crf-templates", BYTES("U05:%x[-1,0]/%x[0,1]\nB\n")},
    {"text/glove", BYTES("tea 1 2\npie -1 0.5\ngreen 0 3\n")},
    {"text/word2vec", BYTES("2 2\ntea \0\0\x80\x3f\0\0\0\x40\npie \0\0\x80\xbf\0\0\0\x3f\n")},
    {"text/flags", BYTES("--slots 3\n--tokenize true\n--tag-column 2\n--text-column 1\n2 2\ntea 1 2\npot 3 4\n")},
};

#define RATINGS "tables/ratings", "--factors 2\n--epochs 3\n"
#define CLUSTERS "--clusters 2\n--restarts 2\n"
#define HOLDOUT "--holdout 0.25\n"
#define COUNTS "matrices/counts", "--normalize-total median\n--log1p true\n--standardize true\n"

const recipe recipes[] = {
    {copy_matrix, "matrices/dense", "--format npy", "matrices/npy"},
    {copy_matrix, "matrices/dense", "--format npz", "matrices/npz"},
    {copy_matrix, "matrices/libsvm", "--format mtx", "matrices/mtx-general"},
    {copy_matrix, "matrices/mtx", "--format libsvm", "matrices/libsvm-plain"},
    {copy_matrix, "matrices/libsvm", NULL, "models/embeddings"},
    {copy_parameters, NULL, NULL, "models/parameters"},
    {train_mf, RATINGS HOLDOUT, "models/mf"},
    {train_mf, RATINGS "--rule plain\n--order file", "models/mf-plain"},
    {train_mf, RATINGS HOLDOUT "--implicit true", "models/mf-implicit"},
    {train_mf, RATINGS HOLDOUT "--tune true\n--l2 0.1", "models/mf-tune"},
    {train_recommender, "tables/events", "--als-blend 0.5", "models/recommender"},
    {train_recommender, "tables/log", "--holdout 0.4\n--neighbors 2\n--als-blend 0", "models/recommender-validated"},
    {train_kmeans, "matrices/dense", CLUSTERS HOLDOUT "--metric euclidean\n--standardize true", "models/kmeans"},
    {train_kmeans, "matrices/libsvm", CLUSTERS "--init random", "models/kmeans-sparse"},
    {train_kmeans, "text/documents", CLUSTERS "--ngrams 2\n--stop-words tables/labels", "models/kmeans-text"},
    {train_kmeans, "models/embeddings", CLUSTERS, "models/kmeans-embedded"},
    {train_classifier, "matrices/libsvm", HOLDOUT "--epochs 2\n--seed 1", "models/classifier"},
    {train_classifier, "text/documents", "--epochs 2\n--batch 2", "models/classifier-text"},
    {train_classifier, "text/documents", "--epochs 2\n--from models/classifier-text", "models/classifier-from"},
    {train_sparse_classifier, "text/documents", HOLDOUT "--epochs 3", "models/classifier-sparse"},
    {train_kmeans, "matrices/points", "--clusters 9\n--metric euclidean", "models/kmeans-many"},
    {train_mf, "tables/unusual", "--factors 2\n--epochs 2", "models/mf-named"},
    {train_kmeans, "matrices/mixed", CLUSTERS "--metric euclidean\n--drop-columns body", "models/kmeans-mixed"},
    {train_classifier, "matrices/mixed", "--epochs 2", "models/classifier-mixed"},
    {train_classifier, "matrices/mixed", "--epochs 2\n--from models/classifier-mixed", "models/classifier-mixed-from"},
    {train_rfn, "matrices/mixed", "--units 2\n--epochs 2", "models/rfn-mixed"},
    {train_tagger, "text/conll-table", "--epochs 2\n--tag-column pos\n--feature-columns none", "models/tagger-named"},
    {train_tagger, "text/conll", HOLDOUT "--epochs 2\n--feature-columns 2", "models/tagger"},
    {train_tagger, "text/conll", "--epochs 2\n--features text/templates", "models/tagger-own"},
    {train_tagger, "text/conll", "--epochs 2\n--from models/tagger-own", "models/tagger-from"},
    {train_rfn, "matrices/dense", HOLDOUT "--units 2\n--epochs 2", "models/rfn"},
    {train_rfn, "matrices/libsvm", "--units 2\n--epochs 2\n--momentum 0.5\n--dropout 0.1", "models/rfn-sparse"},
    {train_rfn, COUNTS HOLDOUT "--units 2\n--epochs 2", "models/rfn-counts"},
    {train_classifier, "matrices/label-lists", "--epochs 2\n--multi-label true\n--balance true\n--weight-column w",
     "models/classifier-lists"},
    {train_tagger, "text/suffixes", "--epochs 2\n--features text/value-templates", "models/tagger-values"},
    {train_classifier, COUNTS "--epochs 2", "models/classifier-counts"},
    {train_kmeans, "matrices/thin", CLUSTERS "--metric euclidean\n--standardize true", "models/kmeans-offsets"},
    {choose_kmeans, NULL, "--restarts 2\n--max-iter 2", "models/kmeans-described"},
};

const size_t recipe_count = RF_COUNT(recipes);

static void insist(bool holds, const char *what, const char *why)
{
    if (!holds) {
        fprintf(stderr, "cannot make %s: %s\n", what, why);
        abort();
    }
}

void write_file(const char *path, const void *bytes, size_t size)
{
    unlink(path); /* Truncating would make ext4 write to the disk. */
    FILE *file = fopen(path, "wb");
    insist(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0, path, "the write failed");
}

static rowfit_text next_part(rowfit_text *rest)
{
    const char *mark = memmem(rest->data, rest->size, "@@", 2);
    rowfit_text part = {rest->data, mark ? (size_t)(mark - rest->data) : rest->size};
    size_t used = part.size + (mark ? 2 : 0);
    *rest = (rowfit_text){rest->data + used, rest->size - used};
    return part;
}

void write_archive(const char *path, const char *bytes, size_t size)
{
    unlink(path);
    zip_t *zip = zip_open(path, ZIP_CREATE, NULL);
    insist(zip, path, "libzip failed");
    for (rowfit_text rest = {bytes, size}; rest.size > 0;) {
        rowfit_text name = next_part(&rest), content = next_part(&rest);
        char file[32];
        snprintf(file, sizeof file, "%.*s", (int)name.size, name.data);
        zip_source_t *source = zip_source_buffer(zip, content.data, content.size, 0);
        zip_int64_t index = zip_file_add(zip, file, source, 0);
        if (index < 0)
            zip_source_free(source);
        else
            zip_set_file_compression(zip, (uint64_t)index, ZIP_CM_STORE, 0);
    }
    insist(zip_close(zip) == 0, path, "libzip failed");
}

static void follow(const recipe *steps)
{
    char checkpoint[64];
    snprintf(checkpoint, sizeof checkpoint, "%s.checkpoint", steps->output);
    work whole = {.path = steps->path, .flags = steps->flags, .output = steps->output}, begun = whole;
    begun.checkpoint = checkpoint;
    begun.stops = true;
    rowfit_status status = steps->run(&begun);
    insist(status == ROWFIT_OK || status == ROWFIT_E_STOPPED, checkpoint, begun.error.message);
    insist(steps->run(&whole) == ROWFIT_OK, steps->output, whole.error.message);
}

/* Timed ratings of enough users to validate on. */
static void write_log(const char *path)
{
    static const char *const items[] = {"tea", "pie", "jam", "egg", "ham"};
    FILE *file = fopen(path, "w");
    insist(file, path, "it cannot be opened");
    for (int row = 0; row < 120; row++)
        fprintf(file, "%d,%s,%d,%d\n", row % 40, items[(row % 40 + row / 40) % 5], 3 + row / 40, 978300000 + row);
    insist(fclose(file) == 0, path, "the write failed");
}

void samples_make(void)
{
    static const char *const folders[] = {"tables", "matrices", "text", "models", "shards", "cells"};
    for (size_t i = 0; i < RF_COUNT(folders); i++)
        mkdir(folders[i], 0777);
    for (size_t i = 0; i < RF_COUNT(written); i++) {
        write_file(written[i].path, written[i].bytes, written[i].size);
        if (strstr(written[i].bytes, "@@")) {
            char path[64];
            snprintf(path, sizeof path, "%s.npz", written[i].path);
            write_archive(path, written[i].bytes, written[i].size);
        }
    }
    gzFile packed = gzopen("tables/gzip", "wb");
    insist(packed && gzputs(packed, written[0].bytes) > 0 && gzclose(packed) == Z_OK, "tables/gzip", "zlib failed");
    write_compressed_samples(written[0].bytes, written[0].size);
    write_log("tables/log");
    write_file("shards/part-0", BYTES("1,2,3\n4,5,6\n"));
    write_file("shards/part-1", BYTES("7,8,9\n"));
    for (size_t i = 0; i < recipe_count; i++)
        follow(recipes + i);
}

static char temporary[PATH_MAX];

static int remove_entry(const char *path, const struct stat *about, int type, struct FTW *place)
{
    (void)about, (void)type, (void)place;
    return remove(path);
}

static void remove_temporary(void)
{
    nftw(temporary, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

void enter_temporary_folder(void)
{
    const char *parent = getenv("TMPDIR");
    snprintf(temporary, sizeof temporary, "%s/rowfit-XXXXXX", parent && *parent == '/' ? parent : "/tmp");
    insist(mkdtemp(temporary) && chdir(temporary) == 0, temporary, "no such folder");
    atexit(remove_temporary);
}

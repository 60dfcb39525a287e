#include "worker/catalog/search/lexicon.h"

#include "common/map.h"

#include <ctype.h>

static const char grammar[] =
    "a about again also am an and any are as at be because been being both but by can could d did "
    "do does doing don during each for from further had has have having he her here hers him his "
    "how i if in into is it its just ll m me might more most must my myself no nor not of once "
    "only or other our ours own please re s same shall she should so some such t than that the "
    "their theirs them then there these they this those through to too until us ve very was we "
    "were what when where which while who whom whose why will with would you your yours yourself "
    "的 了 吗 呢 吧 啊 和 与 或 及 是 在 我 你 您 他 她 它 们 请 把 被 这 那 个 些 么 帮 想 "
    "一个 一下 一些 可以 能否 如何 怎么 怎样 什么 哪些 需要 我们 帮我 给我 我想 我要 请问 这个 "
    "那个";

static const char common[] =
    "able above across actually after against all along already although always among another "
    "anyone anything around available away based before below best better between cannot certain "
    "currently different down either else especially etc even ever every everything few find get "
    "give going good got great hello help hey hi however including interested keep kind kindly "
    "know let like look looking lot make many may maybe much need never new off on one ones out "
    "over particular per possible provide quite rather really regarding related see several show "
    "since someone something specific still sure take tell thank thanks thing things think though "
    "try trying under up use used using various via want way well whether within without "
    "wondering yet";

/* What is done with software, and to what. No line of business has its words here. */
const char *const lexicon_synonyms[] = {
    "create add insert generate make new 创建 新建 添加 新增 生成",
    "delete remove erase drop purge 删除 移除 清除",
    "update edit modify change 更新 修改 编辑 更改",
    "get fetch retrieve read 获取 读取 查看",
    "search find query lookup 搜索 查找 查询 检索",
    "list enumerate 列出 列表",
    "show display view 显示 展示",
    "write save store 写入 保存 存储",
    "send post 发送",
    "run execute 运行 执行",
    "start launch begin 启动 开始",
    "stop halt terminate kill 停止 终止",
    "cancel abort 取消",
    "open 打开",
    "close 关闭",
    "copy duplicate clone 复制",
    "move rename 移动 重命名",
    "convert transform 转换",
    "check verify validate 检查 验证",
    "compare diff 比较 对比",
    "merge combine 合并",
    "calculate compute 计算",
    "analyse analyze analysis 分析",
    "summarise summarize summary 摘要 总结",
    "translate 翻译",
    "upload 上传",
    "download 下载",
    "file 文件",
    "folder directory dir 目录 文件夹",
    "document doc 文档",
    "image picture photo 图片 图像 照片",
    "chart graph plot diagram 图表",
    "table 表格",
    "text 文本",
    "mail email 邮件",
    "message 消息",
    "link url 链接 网址",
    "website site webpage 网站 网页",
    "database db 数据库",
    "repository repo 仓库",
    "configuration config settings 配置 设置",
    "user account 用户 账户",
    "error failure 错误",
    "log 日志",
    "status 状态",
    "time 时间",
    "date 日期",
    "calendar schedule 日历 日程",
    "task job 任务",
    NULL,
};

const char lexicon_vague_words[] =
    "action api call data description endpoint function functionality general generic handle "
    "helper helpful info information item manage method misc miscellaneous operation perform "
    "process request return run service simple stuff task tbd todo tool utility work "
    "工具 功能 处理 操作 执行 数据 信息 相关 各种 接口 用于 进行";

static const char *const exclusions[] = {
    "not for",      "never for", "do not use",   "don't use",      "don’t use", "never use",
    "not suitable", "not meant", "not intended", "not to be used", "不要用",    "不要使用",
    "请勿",         "不适用",    "不适合",       "不用于",         "不能用于",  NULL,
};

static const char *const other_limits[] = {
    "instead",    "rather than", "only for",    "only when", "only if", "only use",   "use only",
    "only works", "does not",    "doesn't",     "do not",    "cannot",  "should not", "must not",
    "will not",   "not to use",  "avoid using", "unless",    "prefer ", "不要",       "不能",
    "不支持",     "不会",        "仅用于",      "仅限",      "仅当",    "仅在",       "只用于",
    "只能",       "而不是",      "改用",        NULL,
};

static bool is_among(struct map *known, const char *words, struct slice word) {
    if (known->count == 0)
        for (struct slice rest = slice_of(words), each; slice_split(&rest, ' ', &each);)
            map_put(known, each, known);
    return map_get(known, word) != NULL;
}

bool lexicon_is_grammar(struct slice word) {
    static struct map known;
    return is_among(&known, grammar, word);
}

bool lexicon_is_common(struct slice word) {
    static struct map known;
    return is_among(&known, common, word);
}

/* Any white space stands for a space, since descriptions are wrapped. */
static bool starts_with_phrase(struct slice text, const char *phrase) {
    for (size_t i = 0; phrase[i]; i++) {
        int byte = i < text.size ? (uint8_t)text.data[i] : 0;
        if ((isspace(byte) ? ' ' : tolower(byte)) != (uint8_t)phrase[i])
            return false;
    }
    return true;
}

/* The text from the first of `phrases` on, or absent. */
static struct slice find_phrase(struct slice text, const char *const *phrases) {
    for (bool is_in_word = false; text.size > 0; text = slice_after(text, 1)) {
        int first = tolower((uint8_t)text.data[0]);
        for (const char *const *phrase = phrases; *phrase && (!is_in_word || first > 0x7f);
             phrase++)
            if (first == (uint8_t)(*phrase)[0] && starts_with_phrase(text, *phrase))
                return text;
        is_in_word = isalpha(first);
    }
    return (struct slice){ 0 };
}

struct slice lexicon_find_exclusion(struct slice description) {
    static const char *const ends[] = { ". ", "! ", "。", "！" };
    struct slice found = find_phrase(description, exclusions);
    for (size_t size = 0; size < found.size; size++)
        for (size_t i = 0; i < COUNT_OF(ends); i++)
            if (starts_with_phrase(slice_after(found, size), ends[i]))
                return slice_head(found, size);
    return found;
}

bool lexicon_states_a_limit(struct slice description) {
    return find_phrase(description, exclusions).data || find_phrase(description, other_limits).data;
}

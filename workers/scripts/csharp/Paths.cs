namespace PvsPortal
{
    using System;
    using System.Text.RegularExpressions;

    // Splits paths into names, and refuses those that could mean something other than they say.
    internal static class Paths
    {
        const int LongestName = 255;
        static readonly Regex BadFileName = new Regex(@"^\.\.?\z|[\x00-\x1f:/*?""<>|]");

        // SAM, SECURITY, their logs and their backups. A tilde marks a short name, which could be
        // any of them.
        static readonly Regex AccountDatabase = new Regex(
            @"\\(System32\\config|repair)\\((SAM|SECURITY)([.{][^\\]*)?\z|RegBack\\)"
            + @"|\\System32\\config\\[^\\]*~[^\\]*\z",
            RegexOptions.IgnoreCase | RegexOptions.CultureInvariant);

        // In the registry only the backslash is special: ".." and NUL are plain characters.
        public static string[] OfKey(string path)
        {
            if (path == "\\") return new string[0];
            Require(path.StartsWith("\\", StringComparison.Ordinal));
            string[] names = path.Substring(1).Split('\\');
            foreach (string name in names) Require(name.Length > 0 && name.Length <= LongestName);
            return names;
        }

        public static string[] OfFile(string path)
        {
            string[] names = OfKey(path);
            foreach (string name in names) Require(!BadFileName.IsMatch(name));
            // NTFS folds case by upper-casing, which takes a long s to S and a dotless i to I.
            if (AccountDatabase.IsMatch(path.Replace('\u017F', 'S').Replace('\u0131', 'I')))
            {
                throw new Surprise(
                    "SAM and SECURITY, with their logs and backups, are never opened",
                    Surprise.AccessDenied);
            }
            return names;
        }

        static void Require(bool holds)
        {
            if (!holds) throw new Surprise("this is not a plain path inside the image", Surprise.InvalidName);
        }
    }
}
